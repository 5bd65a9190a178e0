"""What a fit and a signature have in common."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from pymc_coxmrf.io.tables.reading import Table
from pymc_coxmrf.results.prediction import Prediction


class Predictor:
    predict: Callable[..., Prediction]

    def predict_risk(self, table: Table, **options: Any) -> pd.Series:
        """Short for `predict(table, **options).risk()`.

        Parameters
        ----------
        table, **options
            As in `predict`.

        Returns
        -------
        pandas.Series
            The log hazard by patient.
        """
        return self.predict(table, **options).risk()

    def predict_survival(self, table: Table, times: Any, **options: Any) -> pd.DataFrame:
        """Short for `predict(table, **options).survival(times)`.

        Parameters
        ----------
        table, **options
            As in `predict`.
        times
            In the unit of the training times.

        Returns
        -------
        pandas.DataFrame
            Patients × times.
        """
        return self.predict(table, **options).survival(times)
