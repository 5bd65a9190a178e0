"""Made-up rows under the headers that the databases write."""

import pytest

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.reading import read_graph
from tests.io.graphs.samples import edges_of

PLAIN = {("A", "B"): 1, ("B", "C"): 1}
BIOGRID = """#BioGRID Interaction ID|Entrez Gene Interactor A|Entrez Gene Interactor B|\
Official Symbol Interactor A|Official Symbol Interactor B|Experimental System|\
Organism ID Interactor A|Organism ID Interactor B|Score
101|1|2|A|B|Two-hybrid|9606|9606|-
102|2|3|B|C|Negative Genetic|9606|9606|-2.5
103|2|1|B|A|Affinity Capture-MS|9606|9606|0.99
104|8|9|A|C|Two-hybrid|559292|559292|-
105|1|7|A|N|Two-hybrid|9606|2697049|-
""".replace("|", "\t")
PATHWAY_COMMONS = """\
PARTICIPANT_A|INTERACTION_TYPE|PARTICIPANT_B|INTERACTION_DATA_SOURCE|INTERACTION_PUBMED_ID|PATHWAY_NAMES
A|interacts-with|B|One;Other|123;456|A pathway, made up
B|controls-state-change-of|C|One||

PARTICIPANT|PARTICIPANT_TYPE|PARTICIPANT_NAME|UNIFICATION_XREF|RELATIONSHIP_XREF
A|ProteinReference|A_HUMAN|db:1|
B|ProteinReference|B_HUMAN|db:2|
""".replace("|", "\t")
OMNIPATH = [
    ["source", "target", "source_genesymbol", "target_genesymbol", "is_directed", "is_stimulation"],
    ["COMPLEX:P1_P2", "P3", "AA_BB", "CC", "1", "0"],
    ["P3", "P4", "CC", "DD_2", "1", "1"],
]


@pytest.mark.parametrize("text", [BIOGRID, BIOGRID.replace("Organism ID", "Organism")], ids=["tab3", "tab2"])
def test_biogrid_keeps_one_organism_and_no_scores(write, text):
    path = write("BIOGRID-ALL.txt", text)
    graph = read_graph(path)
    assert edges_of(graph) == PLAIN
    assert "organism, 9606; left out 2 rows" in graph.graph["reading_notes"]
    with pytest.raises(InputError, match="min_score needs weights"):
        read_graph(path, min_score=0.5)


def test_mitab(write):
    rows = "".join(f"entrez gene/locuslink:{a}\tentrez gene/locuslink:{b}\t-\t-\n" for a, b in ("12", "23"))
    path = write("a.mitab.txt", f"#ID Interactor A\tID Interactor B\tAlt IDs A\tConfidence Values\n{rows}")
    assert edges_of(read_graph(path, ids=dict(enumerate("ABC", 1)))) == PLAIN


@pytest.mark.parametrize("name", ["a.sif", "a.txt", "a.sifnx", "a"])
@pytest.mark.parametrize(
    "text",
    [
        PATHWAY_COMMONS,
        PATHWAY_COMMONS.replace("\n\n", "\n").replace("\t", ","),
        PATHWAY_COMMONS.partition("\n\n")[0],
        "PARTICIPANT_A\tINTERACTION_TYPE\tPARTICIPANT_B\nA\tin-complex-with\tB\nB\tin-complex-with\tC\n",
    ],
    ids=["whole", "commas", "edges only", "three columns"],
)
def test_extended_sif_under_any_name(write, name, text):
    graph = read_graph(write(name, text))
    assert edges_of(graph) == PLAIN
    assert set(graph) == set("ABC")


@pytest.mark.parametrize(
    ("kept", "genes"),
    [(range(6), "AA BB CC DD_2"), ([2, 3], "AA BB CC DD_2"), ([0, 1, 4, 5], "P1 P2 P3 P4")],
    ids=["whole", "symbols", "identifiers"],
)
def test_omnipath_complexes_stand_for_their_members(write, kept, genes):
    path = write("omnipath.tsv", "".join("\t".join(row[i] for i in kept) + "\n" for row in OMNIPATH))
    a, b, c, d = genes.split()
    assert edges_of(read_graph(path)) == {(a, b): 1, (a, c): 1, (b, c): 1, (c, d): 1}


def test_omnipath_table_of_complexes(write):
    text = "name\tcomponents\tcomponents_genesymbols\tsources\none\tP1_P2\tA_B\tx\n\tP2_P3\tB_C\ty\n"
    assert edges_of(read_graph(write("complexes.tsv", text))) == PLAIN
