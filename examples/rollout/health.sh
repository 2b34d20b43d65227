#!/bin/sh
# Craton runs this for each wave. A real one would call each new server; here an image named "broken" fails.
set -eu
broken=$(jq -r '.instances[] | select(.values.output.image | contains("broken")) | .address' "$CRATON_WAVE_FILE")
if [ -n "$broken" ]; then
  echo "no answer from $broken"
  exit 1
fi
echo "all answer"
