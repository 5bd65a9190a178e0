"""For the site: the options of `fit` and its like are put into their docstrings only on import."""

import pkgutil

import griffe


class ListedOptions(griffe.Extension):
    def on_function(self, *, func, **_):
        if any(decorator.callable_path.endswith(".takes_options") for decorator in func.decorators):
            func.docstring.value = pkgutil.resolve_name(func.path).__doc__
