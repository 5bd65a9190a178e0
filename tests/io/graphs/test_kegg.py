import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs import kegg
from pymc_coxmrf.io.graphs.reading import load_graph, read_graph
from tests.io.graphs.samples import KGML, SYMBOL_EDGES, edges_of

GENES = """hsa:1\tCDS\t1:100..200\tAAA, A1, A2; first protein; of two
hsa:2\tCDS\t2:complement(5..9)\tBBB; second protein
hsa:3\tCCC, C1; the older layout, in two columns
hsa:4\tncRNA\tX\tDDD; fourth
hsa:5\tCDS\t3\tuncharacterized protein, with no symbol
"""


class Service(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        page = self.server.pages.get(self.path)
        if page == "stall":
            self.server.finished.wait(5)
            return
        self.send_response(404 if page is None else 200)
        self.send_header("Content-Length", str(len(page or "") + self.server.withheld))
        self.end_headers()
        self.wfile.write((page or "").encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.pages = {"/get/hsa99999/kgml": KGML, "/get/hsa99998/kgml": KGML, "/list/hsa": GENES}
        server.requests, server.pauses, server.withheld, server.finished = [], [], 0, threading.Event()
        monkeypatch.setenv("COXMRF_KEGG_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(time, "sleep", server.pauses.append)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.finished.set()
        server.shutdown()


def test_downloads_once_with_symbols_pauses_and_terms(server):
    for source in (["hsa99999", "hsa99998"], "path:hsa99999"):
        graph = read_graph(source)
        assert edges_of(graph) == SYMBOL_EDGES
        assert set(graph) == {"AAA", "BBB", "CCC", "DDD", "hsa:5"}
        assert graph.graph["reading_notes"].count("for academic use") == 1
    assert server.requests == ["/get/hsa99999/kgml", "/get/hsa99998/kgml", "/list/hsa"]
    assert len(server.pauses) == 3
    assert min(server.pauses) > 1 / 3


def test_own_ids_replace_keggs_symbols(server):
    assert "MINE" in read_graph("hsa99999", ids={1: "MINE"})
    assert server.requests == ["/get/hsa99999/kgml"]


def test_a_file_of_that_name_comes_first(server, write, monkeypatch):
    monkeypatch.chdir(write("hsa99999", KGML).parent)
    assert "hsa:1" in read_graph("hsa99999")
    assert server.requests == []


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (None, "404 .*Check the pathway ID"),
        ("<html>Sign in</html>", "cannot be used"),
        ("stall", "timed out"),
    ],
)
def test_failures_are_explained_and_not_cached(server, monkeypatch, page, message):
    server.pages["/get/hsa99999/kgml"] = page
    with monkeypatch.context() as patch:
        patch.setattr(kegg, "TIMEOUT_SECONDS", 0.1 if page == "stall" else 60)
        with pytest.raises(InputError, match=message):
            load_graph("hsa99999")
    server.pages["/get/hsa99999/kgml"] = KGML
    assert edges_of(read_graph("hsa99999")) == SYMBOL_EDGES


def test_a_broken_download_is_not_kept(server):
    server.withheld = 10
    with pytest.raises(InputError, match=r"Cannot download.*Connection broken"):
        load_graph("hsa99999")
    server.withheld = 0
    assert edges_of(read_graph("hsa99999")) == SYMBOL_EDGES


def test_a_damaged_cache_is_downloaded_again(server, tmp_path):
    load_graph("hsa99999")
    (tmp_path / "cache" / "kegg" / "hsa99999.xml").write_text("<path")
    with pytest.raises(InputError, match="was discarded"):
        load_graph("hsa99999")
    assert edges_of(read_graph("hsa99999")) == SYMBOL_EDGES


def test_unwritable_cache_does_not_stop_the_download(server, write, monkeypatch, caplog):
    monkeypatch.setenv("COXMRF_CACHE", str(write("file", "")))
    assert edges_of(read_graph("hsa99999")) == SYMBOL_EDGES
    assert "not cached" in caplog.text


def test_reference_maps_are_refused(server):
    with pytest.raises(InputError, match="use hsa05224"):
        load_graph("map05224")
    assert server.requests == []
