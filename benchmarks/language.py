"""A language model's perplexity on a text, beside a bigram's, and the time that a step takes.

python benchmarks/language.py TEXT [--first 200] [--model MODEL] [--bigram CORPUS]
"""

import argparse
import time

import numpy as np
import torch

from recognizer.writing.language import LanguageModel
from recognizer.writing.language.text import GAP, Vocabulary, read_text

DISCOUNT = 0.75


def bigram_perplexity(corpus, tokens, size):
    """Interpolated Kneser-Ney, whose lower order adds 0.5 to every character's count."""
    joined = (corpus[:-1] != GAP) & (corpus[1:] != GAP)
    pairs, counts = np.unique((corpus[:-1] * size + corpus[1:])[joined], return_counts=True)
    lower = np.bincount(pairs % size, minlength=size) + 0.5
    lower /= lower[1:].sum()
    totals = np.bincount(pairs // size, counts, size)
    kinds = np.bincount(pairs // size, minlength=size)
    before, after = np.r_[GAP, tokens[:-1]][tokens != GAP], tokens[tokens != GAP]
    at = np.searchsorted(pairs, before * size + after).clip(max=len(pairs) - 1)
    seen = np.where(pairs[at] == before * size + after, counts[at] - DISCOUNT, 0)
    mixed = (seen + DISCOUNT * kinds[before] * lower[after]) / totals[before].clip(1)
    return np.exp(-np.log(np.where(totals[before] > 0, mixed, lower[after])).mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text")
    parser.add_argument("--first", type=int, help="take only this many characters")
    parser.add_argument("--model", help="by default the bundled one")
    parser.add_argument("--bigram", metavar="CORPUS", help="also count a bigram on this text")
    options = parser.parse_args()
    torch.set_num_threads(1)
    model = LanguageModel.load(options.model) if options.model else LanguageModel.bundled()
    text = "".join(read_text(options.text))[: options.first]
    print(f"LSTM perplexity    {model.perplexity(text):.0f}")
    if options.bigram:
        vocabulary = Vocabulary(model.chars)
        corpus = np.concatenate([vocabulary.encode(piece) for piece in read_text(options.bigram)])
        tokens = vocabulary.encode(text).astype(int)
        bigram = bigram_perplexity(corpus.astype(int), tokens, len(vocabulary))
        print(f"bigram perplexity  {bigram:.0f}")
    for batch in (1, 8, 64):
        state, start_s = model.start(batch), time.process_time()
        for char in model.chars[:100]:
            model.log_probs(state := model.step(state, char * batch))
        print(f"batch of {batch:<3}       {(time.process_time() - start_s) * 10:.1f} CPU-ms a step")


if __name__ == "__main__":
    main()
