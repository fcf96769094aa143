#!/usr/bin/env bash
# Align twice with a recipe's own steps/align_si.sh, with Kaldi and with mintalign, and compare.
# Run it in the recipe's folder:
#
#   cd kaldi/egs/mini_librispeech/s5
#   /path/to/recipes/kaldi_swap.sh data/train_clean_5 data/lang exp/tri2b exp/swap
#
# The results go in the last folder. JOBS sets the parallel jobs.
set -euo pipefail

[ $# = 4 ] && [ -f path.sh ] || { echo "usage, in a recipe: $0 DATA LANG MODEL OUT" >&2; exit 2; }
data=$1 lang=$2 model=$3 out=$4
jobs=${JOBS:-4}
mkdir -p "$out"
out=$(cd "$out" && pwd)

steps/align_si.sh --nj "$jobs" "$data" "$lang" "$model" "$out/kaldi"

# For good, one would add this line to path.sh. Here the script's --config sources it instead.
mintalign shims "$out/shims" > "$out/shims.conf"
steps/align_si.sh --config "$out/shims.conf" --nj "$jobs" "$data" "$lang" "$model" "$out/mintalign"

for aligner in kaldi mintalign; do
  echo "$aligner:"
  grep -hE 'Overall log-likelihood|Done [0-9]+, errors|Did not' "$out/$aligner"/log/align.*.log |
    sed 's/^[^ ]* [^ ]*/ /'
done
mintalign compare "$out/kaldi" "$out/mintalign" --data "$data" --dict "$lang"
