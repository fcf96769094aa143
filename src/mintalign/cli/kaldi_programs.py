"""The command lines of gmm-align-compiled, gmm-align and gmm-decode-faster."""

from mintalign.cli.kaldi_style import Option, Program

_UNUSED = "Accepted, and changes nothing"
_USE_BEAM = Option(False, "Prune with the beam instead of searching exactly")

_ALIGNING = {
    "acoustic-scale": Option(1.0, "Scale of acoustic log-likelihoods"),
    "transition-scale": Option(1.0, "Scale of transition log-probabilities"),
    "self-loop-scale": Option(1.0, "Scale of the log-probabilities of staying in a state or not"),
    "use-beam": _USE_BEAM,
    "beam": Option(200.0, "With --use-beam, the beam"),
    "retry-beam": Option(0.0, "With --use-beam, the beam of a second try; 0 for none"),
    "careful": Option(False, _UNUSED),
    "keep-mismatched": Option(False, "Keep utterances whose transcript seems to be wrong"),
}

GMM_ALIGN_COMPILED = Program(
    name="gmm-align-compiled",
    summary="Align features with training graphs.",
    arguments="model graphs-rspecifier features-rspecifier alignments-wspecifier "
    "[scores-wspecifier]",
    example="--acoustic-scale=0.1 1.mdl ark:graphs.fsts scp:feats.scp ark:1.ali",
    options={
        **_ALIGNING,
        "write-per-frame-acoustic-loglikes": Option("", "Wspecifier for each frame's likelihood"),
    },
    work="mintalign.cli.kaldi_align:align_compiled",
)

GMM_ALIGN = Program(
    name="gmm-align",
    summary="Align features with transcripts of word ids.",
    arguments="tree model lexicon-fst features-rspecifier transcripts-rspecifier "
    "alignments-wspecifier",
    example="--acoustic-scale=0.1 tree 1.mdl L.fst scp:feats.scp ark:text.int ark:1.ali",
    options={
        **_ALIGNING,
        "read-disambig-syms": Option("", "A file of the lexicon's disambiguation symbols"),
        "reorder": Option(True, "Write a state's forward transition before its self-loops"),
        "rm-eps": Option(False, _UNUSED),
    },
    work="mintalign.cli.kaldi_align:align_transcripts",
)

GMM_DECODE_FASTER = Program(
    name="gmm-decode-faster",
    summary="Decode features with an HCLG graph.",
    arguments="model fst features-rspecifier words-wspecifier [alignments-wspecifier "
    "[lattices-wspecifier]]",
    example="final.mdl HCLG.fst scp:feats.scp ark,t:words.int",
    options={
        "acoustic-scale": Option(0.1, "Scale of acoustic log-likelihoods"),
        "allow-partial": Option(True, "Give the best unfinished path if no path ends"),
        "word-symbol-table": Option("", "words.txt, to show the words on standard error"),
        "use-beam": _USE_BEAM,
        "beam": Option(16.0, "With --use-beam, the beam"),
        "max-active": Option(2**31 - 1, _UNUSED),
        "min-active": Option(20, _UNUSED),
        "beam-delta": Option(0.5, _UNUSED),
        "hash-ratio": Option(2.0, _UNUSED),
    },
    work="mintalign.cli.kaldi_decode:decode",
)
