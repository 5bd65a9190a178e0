from tests.io.graphs.conftest import no_real_kegg, write

__all__ = ["no_real_kegg", "write"]
