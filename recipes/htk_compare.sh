#!/usr/bin/env bash
# Align a corpus with an HTK model three ways, and compare: with HTK's own HCopy and HVite, with
# the same calls through the shims, and with `mintalign align --plain`.
#
#   HTK_BIN=/usr/local/bin recipes/htk_compare.sh p2fa/model/16000 p2fa/model/dict corpus/ work/
#
# MODEL holds macros and hmmdefs. CORPUS holds recordings, each with a .txt or .lab beside it.
# It needs sox, and writes only to the last folder. These variables suit it to other models:
#   CONFIG    HTK's config (MODEL/config)          RATE      the model's rate in Hz (16000)
#   HMM_LIST  the model list (monophones, beside the dictionary)
#   PAUSE     the word put between words (sp); empty if each pronunciation ends in sp itself
#   BOUNDARY  the word put at both ends (sp); for Prosodylab's models, sil
set -euo pipefail

[ $# = 4 ] && [ -x "${HTK_BIN:-}/HVite" ] ||
  { echo "usage: HTK_BIN=FOLDER $0 MODEL DICTIONARY CORPUS OUT" >&2; exit 2; }
model=$1 dictionary=$2 corpus=${3%/} out=${4%/}
config=${CONFIG:-$model/config} rate=${RATE:-16000}
hmm_list=${HMM_LIST:-$(dirname "$dictionary")/monophones}
mkdir -p "$out"/{corpus,htk,shims}

# HVite stops at a word that the dictionary lacks, so recordings with one are left out.
awk '{ sub(/^\\/, "", $1); print $1 }' "$dictionary" | LC_ALL=C sort -u > "$out/known"
echo '#!MLF!#' > "$out/words.mlf"
names=()
while IFS= read -r -d '' audio; do
  stem=${audio%.*}
  [ -f "$stem.txt" ] && text=$stem.txt || text=$stem.lab
  [ -f "$text" ] || continue
  words=$(tr '[:lower:]' '[:upper:]' < "$text" | tr -s '[:space:].,;:!?"' '\n' | sed '/^$/d')
  if [ -n "$(LC_ALL=C sort -u <<< "$words" | LC_ALL=C comm -23 - "$out/known")" ]; then
    echo "left out, for a word that the dictionary lacks: $audio" >&2
    continue
  fi
  name=$(printf %s "${stem#"$corpus"/}" | tr -c 'A-Za-z0-9_-' _)
  names+=("$name")
  sox -D "$audio" -r "$rate" -c 1 -b 16 "$out/corpus/$name.wav"
  echo "$words" > "$out/corpus/$name.txt"
  awk -v name="$name" -v pause="${PAUSE-sp}" '
    NR == 1 { print "\"*/" name ".lab\"" }
    NR > 1 && pause != "" { print pause }
    { print "\"" $0 "\"" }
    END { print "." }' <<< "$words" >> "$out/words.mlf"
done < <(find "$corpus" -type f \( -name '*.wav' -o -name '*.flac' \) -print0 | sort -z)

align_with() {
  local programs=$1 folder=$2
  for name in "${names[@]}"; do
    echo "\"$out/corpus/$name.wav\" \"$folder/$name.htk\""
  done > "$folder/code.scp"
  cut -d '"' -f 3- "$folder/code.scp" > "$folder/features.scp"
  "$programs/HCopy" -C "$config" -S "$folder/code.scp"
  time "$programs/HVite" -T 1 -a -m -b "${BOUNDARY:-sp}" -H "$model/macros" -H "$model/hmmdefs" \
    -I "$out/words.mlf" -S "$folder/features.scp" -l '*' -i "$folder/aligned.mlf" \
    "$dictionary" "$hmm_list" > "$folder/HVite.log"
}

TIMEFORMAT="HTK's HVite, unpruned: %U s" align_with "$HTK_BIN" "$out/htk"
mintalign shims "$out/shims" > /dev/null
TIMEFORMAT="mintalign's HVite: %U s" align_with "$out/shims" "$out/shims"
mintalign align "$out/corpus" --plain -o "$out/aligned" --model "$model" --dict "$dictionary" \
  --config "$config" --hmm-list "$hmm_list" --sample-rate "$rate"

echo "HTK against the shims:"
mintalign compare "$out/htk/aligned.mlf" "$out/shims/aligned.mlf"
echo "HTK against mintalign align --plain, whose frames begin 7.5 ms later:"
mintalign compare "$out/htk/aligned.mlf" "$out/aligned"
