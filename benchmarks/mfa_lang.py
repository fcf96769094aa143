"""Write the Kaldi lang directory that MFA itself would use. Runs under MFA's own Python.

Usage: mfa_lang.py UNZIPPED_MODEL DICTIONARY LANG
"""

import sys
from pathlib import Path

from kalpy.models import AcousticModel

model, dictionary, lang = map(Path, sys.argv[1:])
compiler = AcousticModel(model).lexicon_compiler
compiler.load_pronunciations(dictionary)
(lang / "phones").mkdir(parents=True, exist_ok=True)
compiler.fst.write(str(lang / "L.fst"))
compiler.word_table.write_text(str(lang / "words.txt"))
compiler.phone_table.write_text(str(lang / "phones.txt"))
(lang / "oov.int").write_text(f"{compiler.to_int(compiler.oov_word)}\n")
(lang / "oov.txt").write_text(f"{compiler.oov_word}\n")
(lang / "phones/silence.csl").write_text(":".join(map(str, compiler.silence_symbols)) + "\n")
