#!/usr/bin/env bash
# Adds up the credits that the run history records, for each month and person, into chargeback.csv.
set -euo pipefail

: "${ROBOSYSTEMS_API_URL:?}" "${ROBOSYSTEMS_API_KEY:?}" "${MOCKSERVER_GRAPH_ID:?}"
graph_url="${ROBOSYSTEMS_API_URL%/}/v1/graphs/$MOCKSERVER_GRAPH_ID"
out_dir="${MOCKSERVER_CASE_DIR:-.}"
limit=75

work=$(mktemp -d "$out_dir/.chargeback.XXXXXX")
trap 'rm -rf "$work"' EXIT

die() {
  echo "chargeback: $*" >&2
  exit 1
}

# fetch PATH LIST [CURL OPTIONS]: leaves in $work/body an object that has the array LIST.
fetch() {
  local path=$1 list=$2 try code wait hint
  shift 2
  for try in 1 2 3 4; do
    ((SECONDS < limit)) || return 1
    : >"$work/head"
    # The key goes in by standard input, to keep it out of the process list.
    code=$(curl --silent --get --max-time 8 --header @- \
      --dump-header "$work/head" --output "$work/body" --write-out '%{http_code}' \
      "$@" "$graph_url/$path" <<<"X-API-Key: $ROBOSYSTEMS_API_KEY") || code=000
    case $code in
      200)
        if jq -es --arg list "$list" '.[0][$list] | type == "array"' "$work/body" >/dev/null 2>&1; then
          return 0
        fi
        ;;
      000 | 408 | 429 | 5??) ;;
      *) die "$path gave HTTP $code" ;;
    esac
    echo "chargeback: try $try of $path failed ($code)" >&2
    wait=$try
    hint=$(tr -d '\r' <"$work/head" | awk -F': *' 'tolower($1) == "retry-after" { print $2 }')
    if [[ $hint =~ ^[0-9]+$ ]] && ((10#$hint > wait)); then
      wait=$((10#$hint))
    fi
    ((try < 4 && SECONDS + wait < limit)) || return 1
    sleep "$wait"
  done
}

# Only an admin may list members, so this also proves that we will see everyone's runs.
fetch members members || die "could not list the members"
jq '.members | map({key: .user_id, value: .name}) | from_entries' "$work/body" >"$work/names"

: >"$work/runs"
page=(--data limit=200)
cursor=
while :; do
  fetch audit/runs runs "${page[@]}" || die "could not read the whole run history"
  jq -c '.runs[] | {operation_id, user_id, status, started_at, credits_consumed}' "$work/body" >>"$work/runs"
  next=$(jq -r '.next_cursor // empty' "$work/body")
  [[ -n $next ]] || break
  [[ $next != "$cursor" ]] || die "the run history repeats a page"
  cursor=$next
  page=(--data limit=200 --data-urlencode "cursor=$cursor")
done

# Failed and cancelled runs are billed too, and so are people who have since left.
jq -rs --slurpfile names "$work/names" '
  def plain: if test("^[-=+@\t\r]") then "\u0027" + . else . end;
  def cents: . * 100 | round;
  ["month", "user_id", "name", "runs", "unfinished", "credits"],
  ( unique_by(.operation_id)
    | map(. + {month: .started_at[0:7], name: ($names[0][.user_id] // "(former member)")})
    | group_by([.month, .user_id])[]
    | [ .[0].month,
        .[0].user_id,
        (.[0].name | plain),
        length,
        (map(select(.status != "completed")) | length),
        (map(.credits_consumed | cents) | add / 100) ] )
  | @csv
' "$work/runs" >"$work/report" || die "the run history has records that can't be added up"

mv "$work/report" "$out_dir/chargeback.csv"
echo "Wrote chargeback.csv."
