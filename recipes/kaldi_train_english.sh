#!/usr/bin/env bash
# Train the bundled English model with Kaldi's scripts, while mintalign does all the aligning.
#
#   KALDI_ROOT=~/kaldi recipes/kaldi_train_english.sh LibriSpeech/train-clean-5 work
#   mintalign align talk.flac talk.txt --model work/english
#
# Needs `flac`, and Kaldi's programs either built under KALDI_ROOT or on the PATH.
# JOBS sets the parallel jobs. SHRINK=10 trains a tenth of the Gaussians, for a small corpus.
# ALIGNER=kaldi leaves Kaldi's own aligner in place, for comparison.
set -euo pipefail
export LC_ALL=C

[ $# = 2 ] || { echo "usage: $0 LIBRISPEECH_FOLDER WORK_FOLDER" >&2; exit 2; }
kaldi=$(cd "${KALDI_ROOT:?must name a checkout of Kaldi}" && pwd)
corpus=$(cd "$1" && pwd)
cmudict=$(cd "$(dirname "$0")" && pwd)/../src/mintalign/bundled/english/lexicon.txt
jobs=${JOBS:-4} shrink=${SHRINK:-1}
mkdir "$2"
cd "$2"

# A recipe folder. The line from `mintalign shims` is all that differs from a usual one.
mkdir -p conf data/train data/dict english
ln -s "$kaldi"/egs/wsj/s5/{steps,utils} .
printf '%s\n' --use-energy=false --dither=0 --sample-frequency=16000 > conf/mfcc.conf
{
  printf 'export KALDI_ROOT=%q LC_ALL=C\n' "$kaldi"
  echo '. "$KALDI_ROOT/tools/config/common_path.sh"'
  echo 'export PATH=$PWD/utils:$KALDI_ROOT/tools/openfst/bin:$PATH'
  [ "${ALIGNER:-}" = kaldi ] || mintalign shims shims
} > path.sh
set +u && . ./path.sh && set -u

# Each chapter is a speaker. Transcripts are in *.trans.txt, or in a .txt beside each recording.
ln -s "$corpus" corpus
find corpus/ -name '*.flac' | while read -r audio; do
  id=$(basename "$audio" .flac)
  chapter=${id%-*}
  printf '%s flac -cds %q |\n' "$id" "$audio" >> data/train/wav.scp
  echo "$id $chapter" >> data/train/utt2spk
  if [ -f "${audio%.flac}.txt" ]; then
    echo "$id $(< "${audio%.flac}.txt")"
  else
    grep "^$id " "$(dirname "$audio")/$chapter.trans.txt"
  fi >> data/train/text
done
utils/fix_data_dir.sh data/train

# All of CMUdict's phones, with a vowel's stresses sharing a tree, but only the words needed.
echo SIL > data/dict/optional_silence.txt
printf '%s\n' SIL SPN > data/dict/silence_phones.txt
cut -d' ' -f2- "$cmudict" | tr ' ' '\n' | sort -u | grep -vx -e SIL -e SPN > data/phones
group_by() {
  awk -v drop="$1" '{ key = $1; gsub(drop, "", key); set[key] = set[key] " " $1 }
    END { for (key in set) print substr(set[key], 2) }' data/phones | sort
}
group_by '[0-9]' > data/dict/nonsilence_phones.txt
{ echo SIL SPN; group_by '[A-Z]'; } > data/dict/extra_questions.txt
awk 'NR == FNR { for (i = 2; i <= NF; i++) said[$i]; next } $1 in said || $1 == "<UNK>"' \
  data/train/text "$cmudict" | sort -u > data/dict/lexicon.txt
utils/prepare_lang.sh data/dict '<UNK>' data/lang_work data/lang

steps/make_mfcc.sh --nj "$jobs" data/train
steps/compute_cmvn_stats.sh data/train
count=$(wc -l < data/train/text)
utils/subset_data_dir.sh --shortest data/train $((count < 800 ? count : 800)) data/short
utils/subset_data_dir.sh data/train $((count < 1500 ? count : 1500)) data/some

steps/train_mono.sh --nj "$jobs" --boost-silence 1.25 data/short data/lang exp/mono
steps/align_si.sh --nj "$jobs" --boost-silence 1.25 data/some data/lang exp/mono exp/mono_ali
steps/train_deltas.sh --boost-silence 1.25 $((2000 / shrink)) $((10000 / shrink)) \
  data/some data/lang exp/mono_ali exp/tri1
steps/align_si.sh --nj "$jobs" data/train data/lang exp/tri1 exp/tri1_ali
steps/train_lda_mllt.sh --splice-opts '--left-context=3 --right-context=3' \
  $((2500 / shrink)) $((15000 / shrink)) data/train data/lang exp/tri1_ali exp/tri2b

cp exp/tri2b/{final.mdl,final.mat,tree,phones.txt,splice_opts,cmvn_opts} conf/mfcc.conf "$cmudict" english
echo "The model is in $PWD/english"
