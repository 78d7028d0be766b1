"""Accuracy of the classifiers by five-fold cross-validation. Runs are kept under --out, and resumed.

In a folder that holds ras/ and natives/:

    python benchmarks/classifiers.py shipped   # the shipped recipes, calibration, `unknown`, Table 7
    python benchmarks/classifiers.py paper     # Tables 3 to 6
    python benchmarks/classifiers.py cath
"""

import argparse
import json
import time
from collections import Counter
from dataclasses import replace
from itertools import compress, product
from pathlib import Path

import numpy as np
import strangers

import qacore
from qacore.report.tables import aligned
from qacore.structure.matching import align
from qacore.train.__main__ import main as train
from qacore.train.classes import FOLDS, folds, load_examples
from qacore.train.variations import random_rotation

RECIPES = {
    "isoform": "ras --label isoform --blank-is-unknown --by-sequence --unknown others.csv --unknown nras --steps 1000",
    "family": "ras --label family --by-sequence --unknown others.csv --steps 800",
}
TABLE_7 = ["87-104", "66-74", "152-166", "117-126", "144-151"]


def trained(out, command):
    """The weights of a run, and the seconds that it took."""
    if not (note := out / "seconds.json").exists():
        start = time.process_time()
        assert train(["capsnet", *command.split(), "--out", str(out), "--resume"]) == 0
        note.write_text(json.dumps(time.process_time() - start))
    return out / "capsnet.safetensors", json.loads(note.read_text())


def cross_validate(out, command, examples):
    """Each example's result in a random pose, from the fold that left it out; those weights; mean seconds."""
    rng, runs = np.random.default_rng(0), []
    for fold in range(1, FOLDS + 1):
        runs.append(trained(out / str(fold), f"{command} --skip-fold {fold}"))
    weights, results = [runs[fold - 1][0] for fold in folds(examples)], [None] * len(examples)
    for index in np.argsort(folds(examples)):
        chain = examples[index].chain
        coords = (chain.coords @ random_rotation(rng) + rng.normal(0, 30, 3)).round(3).astype(np.float32)
        [results[index]] = qacore.classify(replace(chain, coords=coords), weights[index])
    return results, weights, np.mean([seconds for _, seconds in runs])


def accuracies(examples, said):
    """Plain and balanced, over the chains of a known class."""
    true = np.array([example.label for example in examples])
    right = true == np.array(said)
    classes = set(true) - {"unknown"}
    return [
        float(right[true != "unknown"].mean()),
        float(np.mean([right[true == c].mean() for c in classes])),
    ]


def nearest_sequence(examples):
    """The label of the chain, in another fold, with the most identical residues less the different ones."""
    fold, kinds = folds(examples), [example.chain.kind for example in examples]

    def likeness(a, b):
        i, j = align(a, b, np.ones(len(b) - 1, bool))
        return 2 * int((a[i] == b[j]).sum()) - len(i)

    return [
        examples[max(np.flatnonzero(fold != fold[row]), key=lambda other: likeness(kind, kinds[other]))].label
        for row, kind in enumerate(kinds)
    ]


def shipped(out):
    if not Path("nras_test/labels.csv").exists():
        strangers.write()
    _, unseen, kin = strangers.cath_domains()
    outsiders = {
        "unseen CATH superfamilies": [f"natives/{row['file']}" for row in unseen],
        strangers.P_LOOPS: [f"natives/{row['file']}" for row in kin],
        "made NRAS": sorted(Path("nras_test").glob("*.pdb")),
    }
    for task, command in RECIPES.items():
        examples = load_examples("ras", task, blank_is_unknown=True)
        results, weights, _ = cross_validate(out / task, command, examples)
        said, confidence = [result.label for result in results], np.array([r.confidence for r in results])
        right = np.array(said) == [example.label for example in examples]
        print(f"\n{task}: accuracy {{:.3f}}, balanced {{:.3f}}".format(*accuracies(examples, said)))
        print(
            "  (true, said):", dict(Counter(zip((example.label for example in examples), said, strict=True)))
        )
        print(
            "  wrong:",
            [
                (e.name, r.label, round(r.confidence, 2))
                for e, r in compress(zip(examples, results, strict=True), ~right)
            ],
        )
        print(f"  mean confidence {confidence.mean():.3f}, share right {right.mean():.3f}")
        print(f"  chains that overflow the grid: {sum(result.off_grid.any() for result in results)}")
        final, _ = trained(out / task / "all", command)
        for name, paths in outsiders.items():
            labels = Counter(qacore.classify(path, final)[0].label for path in paths)
            print(f"  {name}: {dict(labels)}")
        if task == "isoform":
            explain(examples, weights)


def explain(examples, weights):
    from qacore.report.class_tables import effect_table

    row = next(row for row, example in enumerate(examples) if example.name == "5xco_A.pdb")
    for options in ({"parts": TABLE_7}, {}):
        print(effect_table("5XCO", qacore.sensitivity(examples[row].chain, weights[row], **options)[0]))
    common = {}
    for label in ("KRAS", "HRAS"):
        chains = [example.chain for example in examples if example.label == label]
        pairs = Counter(pair for c in chains for pair in zip(c.number.tolist(), c.name.tolist(), strict=True))
        common[label] = {number: name for (number, name), _ in reversed(pairs.most_common())}
    differ = [number for number in range(1, 167) if common["KRAS"][number] != common["HRAS"][number]]
    tops, shares = Counter(), []
    for example, file in zip(examples, weights, strict=True):
        if example.label != "unknown":
            values = np.nan_to_num(qacore.sensitivity(example.chain, file)[0].residue_values)
            tops.update(example.chain.number[np.argsort(-values)[:3]].tolist())
            inside = np.isin(example.chain.number, differ)
            shares.append(values[inside].mean() / values[~inside].mean())
    print(f"  KRAS and HRAS differ at {differ}; a chain's top three residues: {tops.most_common(8)}")
    print(f"  share of those that differ: {sum(tops[number] for number in differ) / tops.total():.2f}")
    print(f"  their mean movement over the others': {np.nanmedian(shares):.1f} (median over chains)")


def paper(out):
    rows = [["task", "network", "accuracy", "balanced", "seconds"]]
    for task, preset in (("isoform", "kras-hras"), ("family", "psi-blast")):
        examples = load_examples("ras", task)
        rows.append([task, "nearest sequence", *accuracies(examples, nearest_sequence(examples)), None])
        for form, baseline, augment in product(("2d", "3d"), (True, False), (False, True)):
            name = f"{form} {'CNN' if baseline else 'CN'}{'+DA' * augment}"
            command = f"ras --label {task} --preset {preset}-{form} --batch 8 --steps 250 --validations 5"
            command += " --baseline" * baseline + " --augment" * augment
            results, _, seconds = cross_validate(out / f"{task} {name}", command, examples)
            longest = [r.classes[np.linalg.norm(r.capsules, axis=1).argmax()] for r in results]
            rows.append([task, name, *accuracies(examples, longest), round(seconds)])
            print(rows[-1], flush=True)
    print(aligned(rows))


def cath(out):
    examples = load_examples("natives", "cath_class")
    examples = list(compress(examples, folds(examples) == 1))
    weights, _ = trained(out / "cath", "natives --label cath_class --skip-fold 1")
    said = [qacore.classify(example.chain, weights)[0].label for example in examples]
    print(
        f"{len(examples)} domains: accuracy {{:.3f}}, balanced {{:.3f}}".format(*accuracies(examples, said))
    )
    print(sorted(Counter(zip((example.label for example in examples), said, strict=True)).items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["shipped", "paper", "cath"])
    parser.add_argument("--out", type=Path, default=Path("runs/classifiers"))
    options = parser.parse_args()
    {"shipped": shipped, "paper": paper, "cath": cath}[options.part](options.out)
