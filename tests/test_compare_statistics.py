"""The tests of `compare` against SciPy and statsmodels."""

import itertools

import numpy as np
import pandas as pd
import pytest
from made_results import write_result
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multitest import multipletests


def close(expected):
    return pytest.approx(expected, rel=1e-8, abs=0)


def design(seed, scans, lost_share=0.0, **factors):
    """Crossed factors with main effects and noise, less a random share of the figures."""
    random = np.random.default_rng(seed)
    factors["scan"] = range(1, scans + 1)
    frame = pd.DataFrame(itertools.product(*factors.values()), columns=list(factors))
    frame["y"] = 1 + random.normal(0, 0.08, len(frame))
    for name, levels in factors.items():
        frame["y"] += frame[name].map({level: random.normal(0, 0.04) for level in levels})
    return frame[random.random(len(frame)) >= lost_share].reset_index(drop=True)


def analyse(mvskit, folder, frame, *flags):
    keys, files = [name for name in frame if name not in ("scan", "y", "type")], []
    for values, rows in frame.groupby(keys, sort=False):
        tags = dict(zip(keys, values, strict=True))
        name, representation = tags.pop("method"), tags.pop("representation", "points")
        figures = dict(zip(rows.scan, rows.y, strict=True))
        files.append(write_result(folder / f"{len(files)}.json", name, figures, tags, representation))
    [section] = mvskit("compare", *files, *flags)["sections"]
    return section["analyses"][0]


def check_anova(anova, frame, formula):
    expected = anova_lm(ols(formula, frame).fit(), typ=2)
    rows = {frozenset(name.replace("C(scan)", "scan").split(":")): row for name, row in expected.iterrows()}
    residual = rows.pop(frozenset(["Residual"]))
    assert (anova["residual_df"], anova["residual_sum_of_squares"]) == (residual.df, close(residual.sum_sq))
    assert {frozenset(term["factors"]) for term in anova["terms"]} == set(rows)
    for term in anova["terms"]:
        row = rows[frozenset(term["factors"])]
        assert term["df"] == row.df
        assert [term["sum_of_squares"], term["f"], term["p"]] == close([row.sum_sq, row.F, row["PR(>F)"]])


@pytest.mark.parametrize("lost_share", [0, 0.12], ids=["balanced", "unbalanced"])
@pytest.mark.parametrize("order", [1, 2])
def test_four_factors(mvskit, tmp_path, lost_share, order):
    frame = design(1, 10, lost_share, method="abc", representation=["points", "mesh"], light=["0", "3", "6"])
    [anova] = analyse(mvskit, tmp_path, frame, "--interactions", order)["anova"]
    check_anova(anova, frame, f"y ~ (method + representation + light + C(scan)) ** {order}")


@pytest.mark.parametrize("lost_share", [0, 0.02], ids=["balanced", "unbalanced"])
def test_interactions_of_three(mvskit, tmp_path, lost_share):
    frame = design(2, 5, lost_share, method="abc", light="xyz", views="1234")
    [anova] = analyse(mvskit, tmp_path, frame, "--interactions", 3)["anova"]
    check_anova(anova, frame, "y ~ (method + light + views + C(scan)) ** 3")


@pytest.mark.parametrize("lost_share", [0, 0.2], ids=["balanced", "unbalanced"])
def test_methods_on_scans_leave_their_interaction_as_the_residual(mvskit, tmp_path, lost_share):
    frame = design(3, 80, lost_share, method="abcd")
    [anova] = analyse(mvskit, tmp_path, frame)["anova"]
    check_anova(anova, frame, "y ~ method + C(scan)")


def test_level_means_are_plain_means(mvskit, tmp_path):
    frame = design(4, 6, method="ab", light="xyz")
    [anova] = analyse(mvskit, tmp_path, frame)["anova"]
    assert len(anova["levels"]) == 5
    for level in anova["levels"]:
        assert level["mean"] == close(frame.y[frame[level["factor"]] == level["level"]].mean())


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_scene_types_are_tested_against_the_scans_within_them(mvskit, tmp_path):
    frame = design(5, 12, method="abc")
    frame["type"] = np.select([frame.scan <= 3, frame.scan <= 7], ["shiny", "plain"], "(none)")
    flags = ["--scene-type", "shiny=1,2,3", "--scene-type", "plain=4,5,6,7"]
    [anova] = analyse(mvskit, tmp_path, frame, *flags)["anova"]
    terms = {":".join(term["factors"]): term for term in anova["terms"]}

    between = stats.f_oneway(*(rows.groupby("scan").y.mean() for _, rows in frame.groupby("type")))
    assert [terms["type"]["f"], terms["type"]["p"]] == close([between.statistic, between.pvalue])
    # With scans nested in types, the full model has redundant columns, so it is compared with the smaller one.
    full, additive = (ols(f"y ~ {rest}C(scan) + method", frame).fit() for rest in ("method:type + ", ""))
    f, p, df = full.compare_f_test(additive)
    assert [terms["method:type"][key] for key in ("f", "p", "df")] == close([f, p, df])


@pytest.mark.parametrize(("scans", "lost_share"), [(2, 0), (3, 0), (15, 0), (22, 0.15), (50, 0), (124, 0.1)])
@pytest.mark.parametrize("confidence", [0.95, 0.99])
def test_paired_differences(mvskit, tmp_path, scans, lost_share, confidence):
    frame = design(scans, scans, lost_share, method="abcd")
    pairs = analyse(mvskit, tmp_path, frame, "--confidence", confidence)["differences"]
    table = frame.pivot(index="scan", columns="method", values="y")
    assert len(pairs) == 6
    for pair in pairs:
        first, second = table[[pair["first"], pair["second"]]].dropna().to_numpy().T
        t = stats.ttest_rel(first, second)
        assert [pair["mean"], pair["t"], pair["p_t"]] == close([np.mean(first - second), t.statistic, t.pvalue])
        assert pair["interval"] == close(list(t.confidence_interval(confidence)))
        assert pair["p_wilcoxon"] == close(stats.wilcoxon(first, second).pvalue)
        assert (pair["count"], pair["wins"]) == (len(first), np.sum(first < second))
    for test in ("p_t", "p_wilcoxon"):
        corrected = multipletests([pair[test] for pair in pairs], method="holm")[1]
        assert [pair[f"{test}_holm"] for pair in pairs] == close(list(corrected))


@pytest.mark.parametrize(("scans", "method"), [(11, stats.PermutationMethod(n_resamples=np.inf)), (80, "asymptotic")])
def test_figures_of_two_decimals_tie_as_they_do_on_paper(mvskit, tmp_path, scans, method):
    frame = design(6, scans, method="ab").round(2)
    [pair] = analyse(mvskit, tmp_path, frame)["differences"]
    differences = np.round(frame.y[:scans].to_numpy() - frame.y[scans:].to_numpy(), 2)
    assert len(set(abs(differences))) < scans
    assert pair["p_wilcoxon"] == close(stats.wilcoxon(differences, method=method).pvalue)
