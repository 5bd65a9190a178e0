"""The findings on the six TCGA cohorts: false alarms, credible sets, glioma, and what they cost.

python benchmarks/findings.py --data DIR shuffles | credible_sets | own_evidence | bands | glioma | cost
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import large_cohort
from measuring import header, row, timer

import pymc_coxmrf as cm
from pymc_coxmrf.findings.clinical import ClinicalModel
from pymc_coxmrf.findings.markers import set_effects
from pymc_coxmrf.findings.one_at_a_time import false_discovery_rates, fit_each
from pymc_coxmrf.findings.signal import layers_of, signal_tests
from pymc_coxmrf.results.gene_sets import members_of, named_sets

COHORTS = ["gbmlgg", "kirc", "luad", "blca", "hnsc", "paad"]
OUTCOME = {"time": "time", "event": "event"}
QUIET = {"cores": 1, "random_seed": 1, "progressbar": False}
HALLMARKS = "graphs/h.all.v7.0.symbols.gmt"
GRADES = {"GBM": "IV", "AASTR": "III", "AOAST": "III"}


def read(data, name):
    """The clinical table, its mandatory columns, and the layers."""
    frame = pd.read_csv(data / f"tcga_cohorts/tcga_{name}.csv.zip", low_memory=False)
    frame = frame.drop_duplicates("case_id").set_index("case_id").dropna(subset="age")
    table = pd.DataFrame(
        {"time": frame["survival_months"], "event": 1 - frame["censorship"], "age": frame["age"]}
    )
    if name == "gbmlgg":
        table["grade"] = frame["oncotree_code"].map(GRADES).fillna("II")
    else:
        table["female"] = frame["is_female"]
    layers = {
        layer: frame.filter(regex=f"_{layer}$").rename(columns=lambda label: label.rpartition("_")[0])
        for layer in ("rnaseq", "cnv", "mut")
    }
    return table, list(table.columns[2:]), {name: layer for name, layer in layers.items() if layer.size}


def simulated(rng, log_hazard, share_of_events):
    """Times and events, with censoring that knows nothing of the hazard."""
    death, loss = rng.exponential(np.exp(-log_hazard)), rng.exponential(size=len(log_hazard))
    loss *= np.quantile(death / loss, share_of_events)
    return np.minimum(death, loss), (death <= loss).astype(np.int64)


def shuffles(args):
    """Needs no sampling. The third kind of null keeps the features' correlation with the covariates."""
    sets, results = named_sets(args.data / HALLMARKS), []
    for name in COHORTS:
        table, mandatory, layers = read(args.data, name)
        study, rng = (
            cm.prepare(table, **OUTCOME, mandatory=mandatory, layers=layers),
            np.random.default_rng(1),
        )
        terms, real = study.recipe.features, ClinicalModel(study.outcome, study.covariates)
        members = members_of(study.recipe, sets)
        for repeat in range(args.repeats or 200):
            null, order = ["outcomes", "features", "simulated"][repeat % 3], rng.permutation(len(study.time))
            time, event = study.time[order], study.outcome.cause[order]
            if null == "simulated":
                time, event = simulated(rng, real.likelihood.predictor, study.event.mean())
            covariates = study.covariates[order] if null == "features" else study.covariates
            clinical = ClinicalModel(replace(study.outcome, stop=time, cause=event), covariates)
            signal = signal_tests(clinical, study.features, layers_of(terms))
            singly = fit_each(clinical, study.features).set_axis(terms.index)
            p_values = {
                "any marker": singly["p_value"],
                "any mutation, tested alone": singly["p_value"][terms["layer"] == "mut"],
                "any pathway": set_effects(clinical, study.features, members, singly)["p_value"],
            }
            found = {key: false_discovery_rates(values).min() <= 0.05 for key, values in p_values.items()}
            results.append({"cohort": name, "null": null, **(signal <= 0.05).add_prefix("signal: "), **found})
    results = pd.DataFrame(results).set_index(["cohort", "null"]).astype(float)
    header("Share of shuffles", *results)
    for name, rows in [*results.groupby("cohort"), *results.groupby("null"), ("all", results)]:
        row(name, *rows.mean().map("{:.1%}".format))


def credible_sets(args):
    """Three effects of ±0.6 per SD on the real features, with the real share of events; then none."""
    header(
        "Layer",
        "Sets",
        "True sets",
        "Median size",
        "Effects",
        "Found by sets",
        "Selected",
        "Sets without effects",
    )
    for layer in ("cnv", "rnaseq"):
        sets, found, selected, on_noise, fits, rng = [], 0, 0, 0, 0, np.random.default_rng(2)
        for name in COHORTS[1:]:
            table, _, layers = read(args.data, name)
            table, layers = table[["time", "event"]], {layer: layers[layer]}
            study = cm.prepare(table, **OUTCOME, layers=layers)
            options = {**OUTCOME, **QUIET, "layers": layers, "draws": args.draws, "chains": args.chains}
            for _ in range(args.repeats or 4):
                planted = rng.choice(study.features.shape[1], 3, replace=False)
                true = set(study.recipe.features.index[planted])
                time, event = simulated(
                    rng, study.features[:, planted] @ rng.choice([-0.6, 0.6], 3), study.event.mean()
                )
                fit = cm.fit(pd.DataFrame({"time": time, "event": event}, study.patients), **options)
                own = list(fit.credible_sets()["features"])
                sets += [(len(members), bool(true & set(members))) for members in own]
                found += sum(any(feature in members for members in own) for feature in true)
                selected, fits = selected + len(true & set(fit.select())), fits + 1
            for _ in range(-(-(args.repeats or 4) // 2)):
                on_noise += len(
                    cm.fit(table.set_axis(rng.permutation(table.index)), **options).credible_sets()
                )
        sizes, right = np.transpose(sets)
        row(layer, len(sets), f"{right.mean():.0%}", np.median(sizes), 3 * fits, found, selected, on_noise)


def own_evidence(args):
    """A default run's approximation, against a run whose prior has that feature in half of the draws."""
    header("Cohort", "Feature", "Approximate", "From the draws", "Bayes factor", "From the draws")
    for name, chosen in {"gbmlgg": ["mut:IDH1", "mut:EGFR"], "paad": ["mut:KRAS"]}.items():
        table, mandatory, layers = read(args.data, name)
        layers["rnaseq"] = layers["rnaseq"].iloc[:, ::4]
        options = {**OUTCOME, **QUIET, "mandatory": mandatory, "layers": layers, "chains": args.chains}
        fit = cm.fit(table, **options, draws=args.draws)
        summary, markers, prior = fit.summary(), fit.markers(), fit.context.prior
        rarest = fit.context.recipe.features.query("layer == 'mut'")["centre"].idxmin()
        rare = summary[summary["pip"] < 0.05].index
        for feature in dict.fromkeys([*chosen, rarest, rare[0], markers.index.intersection(rare)[0]]):
            a = pd.Series(prior.a, fit.context.recipe.features.index)
            a[feature] = -np.log(summary["own_bayes_factor"][feature])
            forced = cm.fit(table, **options, draws=args.draws, priors=cm.Priors(a=a)).summary().loc[feature]
            both = summary.loc[feature], forced
            ratios = ("{:.2f} ({:.2f} to {:.2f})".format(*one.filter(like="hr_if_included")) for one in both)
            row(name, feature, *ratios, *(f"{one['own_bayes_factor']:.2g}" for one in both))


def bands(args):
    """How often 95% bands hold the true survival of a patient one SD above the mean. Hazards are exp(x)."""
    times, rng = np.array([0.002, 0.02, 0.3, 1.0, 2.0]), np.random.default_rng(3)
    header("Patients", "Model", *(f"t = {time:g}" for time in times))
    new, truth = pd.DataFrame({"x": [1.0], "g": [0.0]}), np.exp(-np.e * times)
    for patients in (50, 300):
        covered = {"fit": [], "signature": []}
        for _ in range(args.repeats or 100):
            x, g = rng.normal(size=(2, patients))
            time, event = simulated(rng, x, 0.7)
            table = pd.DataFrame({"time": time, "event": event, "x": x, "g": g})
            fit = cm.fit(table, **OUTCOME, **QUIET, mandatory="x", chains=1, draws=400)
            for name, model in {"fit": fit, "signature": fit.signature(1)}.items():
                lower, upper = (
                    end.iloc[0] for end in model.predict(new, extrapolate=True).survival_band(times)
                )
                covered[name].append(
                    np.where(times <= time.max(), (lower <= truth) & (truth <= upper), np.nan)
                )
        for name, hits in covered.items():
            row(patients, name, *(f"{share:.0%}" for share in np.nanmean(hits, axis=0)))


def glioma(args):
    table, mandatory, layers = read(args.data, "gbmlgg")
    header("Outcomes", "SD", "p", "Markers", "IDH1", "Pathways", "Glycolysis", "Credible sets")
    for name, frame in {
        "real": table,
        "permuted": table.set_axis(np.random.default_rng(1).permutation(table.index)),
    }.items():
        fit = cm.fit(
            frame,
            **OUTCOME,
            **QUIET,
            mandatory=mandatory,
            layers=layers,
            draws=args.draws,
            chains=args.chains,
        )
        markers, sets, signal = (
            fit.markers(),
            fit.gene_sets(args.data / HALLMARKS),
            fit.omics_signal().loc["all"],
        )
        ratio = "{hazard_ratio:.2f} ({hr_lower:.2f} to {hr_upper:.2f}), q = {q_value:.1g}".format_map
        row(
            name,
            "{sd:.2f} ({sd_lower:.2f} to {sd_upper:.2f})".format_map(signal),
            signal["p_value"],
            (markers["q_value"] <= 0.05).sum(),
            ratio(markers.loc["mut:IDH1"]),
            (sets["q_value"] <= 0.05).sum(),
            ratio(sets.loc["HALLMARK_GLYCOLYSIS"]),
            len(fit.credible_sets()),
        )


def cost(args):
    table, mandatory, layers = read(args.data, "gbmlgg")
    cohorts = {"glioma": (table, {"mandatory": mandatory, "layers": layers, "draws": args.draws})}
    for features in (2000, 8000, 32_000):
        cohorts[f"500 × {features:,}"] = (
            large_cohort(500, features, effects=3, size=0.6)[0],
            {"draws": 100, "tune": 30},
        )
    names = ["omics_signal", "markers", "credible_sets", "signatures", "own_evidence"]
    header("CPU seconds", "fit", *names)
    for name, (frame, options) in cohorts.items():
        with timer() as spent:
            fit = cm.fit(frame, **OUTCOME, **QUIET, **options)
        seconds = [spent.cpu]
        for answer in names:
            with timer() as spent:
                fit.answers.require(answer)
            seconds.append(spent.cpu)
        row(name, *(f"{value:.2f}" for value in seconds))


if __name__ == "__main__":
    studies = {
        study.__name__: study for study in (shuffles, credible_sets, own_evidence, bands, glioma, cost)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--data", type=Path, required=True, help="the folder of cohorts")
    parser.add_argument(
        "--repeats", type=int, help="for each cohort: 200 shuffles, or 4 sets of planted effects"
    )
    parser.add_argument("--draws", type=int, help="by default each fit runs until it converges")
    parser.add_argument("--chains", type=int, default=4)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    studies[arguments.study](arguments)
