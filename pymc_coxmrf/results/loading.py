"""From a saved file to a `Fit` or a `Signature`."""

from dataclasses import replace

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.tables.files import FilePath
from pymc_coxmrf.results import storage
from pymc_coxmrf.results.answers import Answers
from pymc_coxmrf.results.fit import Fit
from pymc_coxmrf.results.netcdf import read_tree
from pymc_coxmrf.results.signature import Signature


def load(path: FilePath) -> Fit | Signature:
    """Read a file that `Fit.save` or `Signature.save` wrote.

    Parameters
    ----------
    path
        The file.

    Returns
    -------
    Fit or Signature

    Examples
    --------
    >>> fit = cm.load("fit.nc")
    """
    with read_tree(path) as tree:
        storage.check_format(tree, path)
        trees = storage.by_cause(tree)
        if storage.holds_signature(tree):
            signature, *alongside = (Signature(*storage.as_signature(own)) for own in trees)
            return replace(signature, others=tuple(alongside))
        fit, *others = (
            Fit(idata, context, None, Answers(None, known))
            for idata, context, known in map(storage.as_fit, trees)
        )
        return replace(fit, competing={other.context.recipe.coding.events[0]: other for other in others})


def load_fit(path: FilePath) -> Fit:
    if not isinstance(loaded := load(path), Fit):
        raise InputError(f"{path} holds a signature, not a fit.")
    return loaded
