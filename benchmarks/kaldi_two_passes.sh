#!/usr/bin/env bash
# Kaldi's speaker-adapted alignment from audio, as steps/align_fmllr.sh does it.
# Usage: kaldi_two_passes.sh MODEL LDA_MATRIX LANG DATA BEAM [MFCC_OPTION...]
# DATA holds wav.scp, utt2spk, spk2utt and text (as word ids), and receives `trans` and `ali`.
set -euo pipefail
model=$1 lda=$2 lang=$3 data=$4 beam=$5
shift 5
cd "$data"

align() {
  gmm-align-compiled --transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1 \
    --beam="$beam" --retry-beam=$((4 * beam)) "$1" ark:graphs "${@:2}"
}

compute-mfcc-feats --dither=0 "$@" scp:wav.scp ark,scp:raw.ark,feats.scp
compute-cmvn-stats --spk2utt=ark:spk2utt scp:feats.scp ark,scp:cmvn.ark,cmvn.scp
apply-cmvn --utt2spk=ark:utt2spk scp:cmvn.scp scp:feats.scp ark:- |
  splice-feats --left-context=3 --right-context=3 ark:- ark:- |
  transform-feats "$lda" ark:- ark:unadapted
compile-train-graphs "$model/tree" "$model/final.mdl" "$lang/L.fst" ark:text ark:graphs

align "$model/final.alimdl" ark:unadapted ark:first_ali
ali-to-post ark:first_ali ark:- |
  weight-silence-post 0.0 "$(<"$lang/phones/silence.csl")" "$model/final.alimdl" ark:- ark:- |
  gmm-post-to-gpost "$model/final.alimdl" ark:unadapted ark:- ark:- |
  gmm-est-fmllr-gpost --spk2utt=ark:spk2utt "$model/final.mdl" ark:unadapted ark,s,cs:- ark:trans
transform-feats --utt2spk=ark:utt2spk ark:trans ark:unadapted ark:- |
  align "$model/final.mdl" ark:- ark:ali ark,t:scores
