#!/bin/sh
# Imports a batch of vendors into the ledger, then notes the import in the graph's memory.
# Prints one tab-separated line for each write. It is safe to run again within a day.
set -u

base=${ROBOSYSTEMS_API_URL:?must be set}
base=${base%/}
api_key=${ROBOSYSTEMS_API_KEY:?must be set}
graph=${MOCKSERVER_GRAPH_ID:?must be set}
batch=purchasing-0042
deadline=$(($(date +%s) + 90))

work=$(mktemp -d) || exit 1
trap 'rm -rf "$work"' EXIT
trap 'echo "Interrupted. Run this again to finish the import." >&2; exit 1' INT TERM

cat >"$work/vendors" <<'VENDORS'
V-2001|Harbour Freight Forwarding
V-2002|Northside Paper & Packaging
V-2003|Lakeview Office Cleaning
VENDORS

# send PATH BODY KEY: makes one attempt and sets $code, which is 000 without a whole reply.
send() {
  : >"$work/body"
  : >"$work/headers"
  code=$(curl --silent --show-error --connect-timeout 5 --max-time 15 \
    --output "$work/body" --dump-header "$work/headers" --write-out '%{http_code}' \
    --header "X-API-Key: $api_key" \
    --header "Idempotency-Key: $3" \
    --header 'Content-Type: application/json' \
    --data-binary "$2" "$base$1") || code=000
}

retry_after() {
  tr -d '\r' <"$work/headers" |
    sed -n 's/^[Rr]etry-[Aa]fter: *\([0-9]\{1,6\}\) *$/\1/p' | tail -n 1
}

# write PATH BODY: sets $outcome to written, exists, refused or unconfirmed, and $detail.
write() {
  # The key follows from the batch and the body, so neither a retry nor a rerun writes twice.
  key=$batch-$(printf '%s' "$2" | cksum | tr ' ' -)
  attempt=1
  doubt=no
  while :; do
    send "$1" "$2" "$key"
    detail="HTTP $code $(tr '\r\n\t' '   ' <"$work/body" | cut -c 1-200)"
    case $code in
      200 | 201 | 202)
        id=$(jq -r 'select(.status == "completed") | .result.id // empty' "$work/body" 2>/dev/null)
        if [ -n "$id" ]; then
          outcome=written detail=$id
          return
        fi
        doubt=yes
        ;;
      409)
        # Any other conflict means that an earlier attempt with this key is still running.
        if grep -q 'external_id.*already exists' "$work/body"; then
          outcome=exists detail='already in the ledger'
          return
        fi
        doubt=yes
        ;;
      429) ;;
      000 | 408 | 5??) doubt=yes ;;
      *) break ;;
    esac
    pause=$(retry_after)
    pause=${pause:-$((1 << (attempt - 1)))}
    if [ "$attempt" -ge 5 ] || [ $(($(date +%s) + pause)) -gt "$deadline" ]; then
      break
    fi
    sleep "$pause"
    attempt=$((attempt + 1))
  done
  if [ "$doubt" = yes ]; then outcome=unconfirmed; else outcome=refused; fi
}

missing=0
halted=no

import_vendors() {
  while IFS='|' read -r number name; do
    if [ "$halted" = yes ] || [ "$(date +%s)" -gt "$deadline" ]; then
      outcome=skipped detail='not sent'
    else
      body=$(jq -cn --arg number "$number" --arg name "$name" \
        '{agent_type: "vendor", name: $name, source: "purchasing", external_id: $number}')
      write "/extensions/roboledger/$graph/operations/create-agent" "$body"
      # Only a problem with this one vendor leaves hope for the next.
      case $outcome:$code in
        written:* | exists:* | refused:400 | refused:422) ;;
        *) halted=yes ;;
      esac
    fi
    printf '%s\t%s\t%s\n' "$number" "$outcome" "$detail"
    case $outcome in
      written | exists) ;;
      *) missing=$((missing + 1)) ;;
    esac
  done
}

import_vendors <"$work/vendors"

if [ "$missing" -gt 0 ]; then
  echo "Import incomplete: $missing vendors are not confirmed. It is safe to run again." >&2
  exit 1
fi

numbers=$(cut -d '|' -f 1 "$work/vendors" | paste -s -d ' ' -)
note=$(jq -cn --arg text "Batch $batch is in the ledger: vendors $numbers." '{text: $text}')
write "/v1/graphs/$graph/operations/remember" "$note"
printf 'note\t%s\t%s\n' "$outcome" "$detail"
if [ "$outcome" != written ]; then
  echo "The vendors are in the ledger, but the note is $outcome. It is safe to run again." >&2
  exit 1
fi

echo "Batch $batch is imported."
