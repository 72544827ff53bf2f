#!/bin/sh
# A shell client on curl and jq: asks one question with ?mode=sync and prints the answer.
set -u

die() {
  echo "ask.sh: $1" >&2
  exit 1
}

field() {
  printf '%s' "$body" | jq -r "$1"
}

# call METHOD PATH SECONDS [curl options]: sets $code and $body, and fails unless the reply is a success in JSON.
call() {
  method=$1 path=$2 seconds=$3
  shift 3
  for pause in 0 0.06 0.12; do
    sleep "$pause"
    reply=$(curl -s --max-time "$seconds" -X "$method" -H "X-API-Key: $ROBOSYSTEMS_API_KEY" -w '%{http_code}' \
      "$@" "$ROBOSYSTEMS_API_URL$path") || reply=000
    body=${reply%???}
    code=${reply#"$body"}
    case $code in
      2??) [ "$(field type 2>/dev/null)" = object ] && return 0 ;;
      429 | 500 | 502 | 503) continue ;;
      4??) return 1 ;;
    esac
    # The request may have been carried out, and a second run would be paid for too.
    [ "$method" = POST ] && return 1
  done
  return 1
}

give_up() {
  call DELETE "$operation" 0.5
  die "$1"
}

# Leaves the run's result in $body.
wait_for_result() {
  operation=/v1/operations/$(field .operation_id)
  for _ in $(seq 20); do
    call GET "$operation/status" 0.5 || give_up "the run's status could not be read ($code)"
    state=$(field .status)
    case $state in
      completed) body=$(field .result) && return ;;
      failed | cancelled) die "the run ended as $state" ;;
      awaiting_input) give_up "the run asked a question" ;;
    esac
    sleep 0.03
  done
  give_up "the run took too long"
}

call POST "/v1/graphs/$MOCKSERVER_GRAPH_ID/operator?mode=sync" 1.5 -H 'Content-Type: application/json' \
  -d '{"message": "How much runway is left?"}' || die "asking failed ($code); look for the run before you ask again"
[ "$code" = 202 ] && wait_for_result

case $(field 'if .error_details or .content == null then "none"
  elif .is_partial or .metadata.hit_credit_ceiling or .metadata.hit_step_limit then "partial" else "whole" end') in
  none) die "no answer: $(field '.content // "the result is empty"')" ;;
  partial) printf '[partial] ' ;;
esac
field .content
