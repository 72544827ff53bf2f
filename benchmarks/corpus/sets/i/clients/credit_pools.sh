#!/usr/bin/env bash
# Lists the credit pools of the signed-in user's own graphs, emptiest first, and marks
# those that need a top-up. Uses the session token, and renews it if it has run out.
set -euo pipefail

base=${ROBOSYSTEMS_API_URL:?is not set}
base=${base%/}
token=${MOCKSERVER_TOKEN:?is not set}
target=${MOCKSERVER_CASE_DIR:-.}/credit_pools.json
low_percent=10
time_limit=40

work=$(mktemp -d "${MOCKSERVER_CASE_DIR:-.}/.pools.XXXXXX")
trap 'rm -rf "$work"' EXIT

die() {
  echo "credit_pools: $*" >&2
  exit 1
}

# request METHOD PATH: sets $code and fills $work/body. Retries what may pass.
request() {
  local attempt pause asked
  for attempt in 1 2 3 4; do
    ((SECONDS < time_limit)) || die "out of time at $2"
    : >"$work/head"
    code=$(curl --silent --max-time 7 --request "$1" \
      --header @- --dump-header "$work/head" --output "$work/body" \
      --write-out '%{http_code}' "$base$2" <<<"Authorization: Bearer $token") || code=000
    case $code in
      200) [[ $(jq -r type "$work/body" 2>/dev/null) == object ]] && return 0 ;;
      000 | 408 | 429 | 5??) ;;
      *) return 0 ;;
    esac
    ((attempt < 4)) || break
    pause=$attempt
    asked=$(awk 'tolower($1) == "retry-after:" { print $2 + 0; exit }' "$work/head")
    if [[ $asked =~ ^[0-9]+$ ]] && ((asked > pause)); then
      pause=$asked
    fi
    ((SECONDS + pause < time_limit)) || die "no time to wait $pause s for $2"
    sleep "$pause"
  done
  die "no usable reply from $2 (last status $code)"
}

renew() {
  request POST /v1/auth/refresh
  [[ $code == 200 ]] || die "the session is over (HTTP $code); sign in again"
  token=$(jq -er '.token | strings' "$work/body") || die "the renewal brought no token"
}

# fetch PATH: leaves a 200's body in $work/body, or ends the script.
fetch() {
  request GET "$1"
  if [[ $code == 401 ]]; then
    renew
    request GET "$1"
  fi
  [[ $code == 200 ]] || die "HTTP $code from $1"
}

fetch /v1/graphs
jq -c '.graphs[] | select((.isRepository or .isSubgraph) | not) | {id: .graphId, name: .graphName}' \
  "$work/body" >"$work/graphs" || die "the list of graphs is unreadable"

: >"$work/pools"
while IFS= read -r graph; do
  id=$(jq -r .id <<<"$graph")
  fetch "/v1/graphs/$id/credits"
  jq -ce --argjson graph "$graph" --argjson low "$low_percent" '
    (.current_balance | numbers) as $balance
    | (.monthly_allocation | numbers) as $allocation
    | $graph + {
        balance: $balance,
        allocation: $allocation,
        top_up: ($balance * 100 <= $allocation * $low)
      }' "$work/body" >>"$work/pools" || die "the credits of $id are unreadable"
done <"$work/graphs"

jq -s '{
  total_balance: (map(.balance) | add // 0 | . * 100 | round / 100),
  pools: sort_by(.balance, .id)
}' "$work/pools" >"$work/report"
mv "$work/report" "$target"
jq -r '"\(.pools | length) pools, \([.pools[] | select(.top_up)] | length) to top up"' "$target"
