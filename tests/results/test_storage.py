from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import pymc_coxmrf as cm
from tests.problems import OUTCOME, QUIET, cohort, table


def test_a_loaded_fit_gives_the_same_answers(fit, frame, tmp_path):
    fit.gene_sets(["x1", "x2"])
    fit.save(tmp_path / "fit.nc")
    loaded = cm.load(tmp_path / "fit.nc")
    assert loaded.model is None
    assert repr(loaded) == repr(fit)
    assert loaded.context.settings == fit.context.settings
    xr.testing.assert_equal(loaded.idata, fit.idata)
    for answer in (
        lambda fit: fit.summary(),
        lambda fit: fit.gene_sets(["x1", "x2"]),
        lambda fit: fit.mandatory_summary(),
        lambda fit: fit.omics_signal(0.8),
        lambda fit: fit.markers(0.8),
        lambda fit: fit.credible_sets(),
        lambda fit: fit.signature(3).summary(),
        lambda fit: fit.predict(frame).survival_band([0.3, 1])[0],
        lambda fit: fit.phase_diagram([0.1]),
        lambda fit: fit.predict_survival(frame, [0.3, 1]),
        lambda fit: fit.predict_survival(frame, [0.3, 1], method="mpm"),
    ):
        pd.testing.assert_frame_equal(answer(loaded), answer(fit))
    loaded.save(tmp_path / "fit.nc")
    assert repr(cm.load(tmp_path / "fit.nc")) == repr(fit)


@pytest.mark.parametrize(
    "index",
    [pd.RangeIndex(40), pd.Index([*range(100, 139), "x"]), pd.Index([f"é/{number}" for number in range(40)])],
)
def test_a_fit_without_features_is_saved(index, tmp_path):
    fit = cm.fit(table().set_axis(index), **OUTCOME, mandatory="x001", features=[], draws=50, **QUIET)
    fit.save(tmp_path / "fit.nc")
    assert repr(cm.load(tmp_path / "fit.nc")) == repr(fit)


def test_other_files_are_refused_with_the_reason(fit, tmp_path):
    (tmp_path / "text.nc").write_text("not netCDF")
    fit.idata.to_netcdf(tmp_path / "plain.nc")
    xr.DataTree(xr.Dataset(attrs={"coxmrf_format": 99})).to_netcdf(tmp_path / "future.nc")
    reasons = {"text": "Cannot read", "absent": "Cannot read", "plain": "not one that", "future": "format 99"}
    for name, reason in reasons.items():
        with pytest.raises(cm.InputError, match=reason):
            cm.load(tmp_path / f"{name}.nc")


SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.nc")), ids=lambda path: path.stem)
def test_files_of_every_format_give_the_answers_that_they_gave(path, tmp_path):
    fit = cm.load(path)
    answers = {"summary": fit.summary(), "survival": fit.predict_survival(SAVED / "patients.csv", [0.2, 1])}
    prediction = fit.predict(SAVED / "patients.csv")
    answers["others"] = pd.concat(
        [
            *prediction.survival_band([0.2, 1]),
            *prediction.median_survival_band(),
            fit.predict_survival(SAVED / "patients.csv", [0.2, 1], method="mpm"),
        ],
        axis=1,
        ignore_index=True,
    )
    for name, answer in answers.items():
        recorded = pd.read_csv(path.with_suffix(f".{name}.csv"), index_col=0)
        pd.testing.assert_frame_equal(
            answer.rename(columns=str)[recorded.columns], recorded, check_names=False
        )
    fit.save(tmp_path / "again.nc")
    assert repr(cm.load(tmp_path / "again.nc")) == repr(fit)
    if path.name.startswith("1-"):
        with pytest.raises(cm.InputError, match="training="):
            fit.markers()
    else:
        recorded = pd.read_csv(path.with_suffix(".markers.csv"), index_col=0)
        pd.testing.assert_frame_equal(fit.markers()[recorded.columns], recorded, check_names=False)
    cm.report(fit, tmp_path / "report.html")
    assert "TP53" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_fit_of_very_many_features_is_packed_without_loss(tmp_path, monkeypatch):
    for name in ("sampling.trace.MANY", "sampling.trace.VERY_MANY", "results.netcdf.VERY_MANY"):
        monkeypatch.setattr(f"pymc_coxmrf.{name}_FEATURES", 10)
    wide = cohort(np.zeros(300), 30).rename(columns={"x0": "TGF-β"})
    fit = cm.fit(wide, **OUTCOME, **QUIET, draws=100, tune=20)
    fit.save(tmp_path / "fit.nc")
    loaded = cm.load(tmp_path / "fit.nc")
    beta = loaded.idata.posterior["beta"]
    np.testing.assert_array_equal(beta, fit.idata.posterior["beta"])
    assert beta.encoding["zlib"]
    pd.testing.assert_frame_equal(loaded.context.recipe.features, fit.context.recipe.features)
    pd.testing.assert_frame_equal(loaded.summary(), fit.summary())
