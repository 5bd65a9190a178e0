import pandas as pd
import pytest

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.reading import read_graph
from tests.io.graphs.samples import KGML, SYMBOL_EDGES, columns, edges_of, match

GENE_INFO = """#tax_id\tGeneID\tSymbol\tLocusTag\tSynonyms\tdbXrefs\tdescription
9606\t1\tAAA\t-\tAGE|A1\tMIM:3|HGNC:HGNC:11|Ensembl:ENSG00000000001\tfirst, made up
9606\t2\tBBB\t-\t-\t-\tsecond
9606\t3\tCCC\t-\t-\tEnsembl:ENSG00000000003\tthird
9606\t4\tDDD\t-\t-\t-\tfourth
"""
HGNC = """hgnc_id\tsymbol\tname\talias_symbol\tprev_symbol\tentrez_id\tensembl_gene_id
HGNC:11\tAAA\tfirst\tAGE\t"OLD|BBB|TWICE"\t1\tENSG00000000001
HGNC:12\tBBB\tsecond\t\t\t2\t
HGNC:13\tCCC\tthird\t\t\t3\tENSG00000000003
HGNC:14\tDDD\tfourth\t\tTWICE\t4\t
HGNC:15\tZZZ\tfifth\t\t\t\t
"""
HGNC_CUSTOM = """HGNC ID\tApproved symbol\tApproved name\tStatus\tPrevious symbols\tAlias symbols\t\
NCBI Gene ID(supplied by NCBI)\tEnsembl gene ID\tGene group ID
HGNC:11\tAAA\tfirst gene\tApproved\tOLD, BBB, TWICE\tAGE, A1\t1\tENSG00000000001\t5
HGNC:12\tBBB\tsecond gene\tApproved\t\t\t2\t\t3
HGNC:13\tCCC\tthird gene\tApproved\t\t\t3\tENSG00000000003\t
HGNC:14\tDDD\tfourth gene\tApproved\tTWICE\t\t4\t\t
HGNC:15\tOLD\tsymbol withdrawn, see [HGNC:11]\tSymbol Withdrawn\t\t\t\t\t
"""
BIOMART = """Gene stable ID,Gene name,HGNC symbol,NCBI gene (formerly Entrezgene) ID,HGNC ID,Ensembl Canonical
ENSG00000000001,OLD,AAA,1,5,1
ENSG00000000002,BBB,,2,,1
ENSG00000000003,CCC,CCC,3,1,
ENSG00000000004,DDD,DDD,4,2,1
"""
ALIASES = """#string_protein_id\talias\tsource
9606.ENSP01\t1\tEnsembl_HGNC_entrez_id
9606.ENSP01\t5\tEnsembl_HGNC_omim_id
9606.ENSP01\tAGE\tEnsembl_HGNC_alias_symbol
9606.ENSP01\tOTHER\tUniProt_GN_Name
9606.ENSP01\tAAA\tEnsembl_HGNC_symbol
9606.ENSP01\tENSG00000000001\tEnsembl_gene
9606.ENSP02\t2\tUniProt_DR_GeneID
9606.ENSP02\tBBB\tUniProt_GN_Name
9606.ENSP03\t3\tBLAST_UniProt_DR_GeneID Ensembl_HGNC_Entrez_Gene_ID
9606.ENSP03\tCCC\tBioMart_HUGO Ensembl_EntrezGene
9606.ENSP04\t4\tEnsembl_HGNC_Entrez_Gene_ID(supplied_by_NCBI)
9606.ENSP04\tfourth gene\tEnsembl_HGNC
9606.ENSP04\tDDD\tEnsembl_HGNC
"""


@pytest.mark.parametrize(
    "text",
    [
        "entrez_id,symbol\n1,AAA\n2,BBB\n3,CCC\n4,DDD\n5,NA\n",
        "hsa:1\tAAA\nhsa:2\tBBB\nhsa:3\tCCC\nhsa:4\tDDD\n",
        "symbol;id\nAAA;1.0\nBBB;2.0\nCCC;3.0\nDDD;4.0\nZZZ;\n",
        '"","ENTREZID","SYMBOL"\n"1","4","DDD"\n"2","3","CCC"\n"3","2","BBB"\n"4","1","AAA"\n',
        "Gene name,chromosome,NCBI gene ID\nAAA,4,1\nBBB,3,2\nCCC,5,3\nDDD,1,4\n",
        GENE_INFO,
        HGNC,
        HGNC_CUSTOM,
        BIOMART,
        ALIASES,
        ALIASES.replace("#string_protein_id\talias\tsource", "## string_protein_id ## alias ## source ##"),
        "id,entrez,symbol,gene_name\n1,4,DDD,a b\n2,3,CCC,c d\n3,2,BBB,e f\n4,1,AAA,g h\n5,5,,i j\n",
    ],
    ids=range(12),
)
def test_id_files(write, text):
    graph = read_graph(write("map.xml", KGML), ids=write("ids.txt", text))
    edges, account = match(graph, columns("AAA", "BBB", "CCC", "DDD"))
    assert edges_of(graph) == edges == SYMBOL_EDGES
    assert "Translated 4 of 5 nodes to symbols. Found no symbol for 1 node: 'hsa:5'." in account


def test_id_frames(write):
    frame = pd.DataFrame({"id": [1, 2, 3, 4, None], "symbol": ["AAA", "BBB", "CCC", "DDD", "ZZZ"]})
    for ids in (frame, frame.set_index("id")["symbol"]):
        assert edges_of(read_graph(write("map.xml", KGML), ids=ids)) == SYMBOL_EDGES


@pytest.mark.parametrize("text", [GENE_INFO, HGNC, HGNC_CUSTOM, BIOMART, ALIASES], ids=range(5))
def test_features_match_by_any_identifier_but_not_by_synonym(write, text):
    graph = read_graph(write("map.xml", KGML), ids=write("ids.txt", text))
    edges, _ = match(graph, columns("ENSG00000000001.7", "3", "AGE"))
    assert edges == {("3", "ENSG00000000001.7"): 1}


@pytest.mark.parametrize("text", [HGNC, HGNC_CUSTOM, BIOMART], ids=range(3))
def test_only_unambiguous_former_symbols_match(write, text):
    graph = read_graph(write("a.sif", "AAA pp CCC DDD\n"), ids=write("ids.txt", text))
    assert match(graph, columns("OLD", "BBB", "TWICE", "CCC"))[0] == {("CCC", "OLD"): 1}


def test_string_bulk_download(write):
    links = write("links.txt", "protein1 protein2 combined_score\n9606.ENSP01 9606.ENSP02 800\n")
    info = "#string_protein_id\tpreferred_name\tprotein_size\n9606.ENSP01\tA\t10\n9606.ENSP02\tB\t20\n"
    assert edges_of(read_graph(links, ids=write("info.txt", info))) == {("A", "B"): 0.8}
    assert edges_of(read_graph(links, ids=write("aliases.txt", ALIASES))) == {("AAA", "BBB"): 0.8}


@pytest.mark.parametrize("corner", ["id", "#id"])
def test_xena_probe_map(write, corner):
    rows = [f"{corner}\tgene\tchrom\tchromStart\tchromEnd\tstrand"]
    rows += [f"{probe}\tchr1\t10\t20\t+" for probe in ("ENSG00000000001.5\tA", "cg0002\tZ,B", "cg0003\t.")]
    graph = read_graph(write("a.sif", "A pp B\n"), ids=write("gencode.probemap", "\n".join(rows)))
    edges, _ = match(graph, columns("ENSG00000000001.7", "cg0002", "cg0003"))
    assert edges == {("ENSG00000000001.7", "cg0002"): 1}


def test_probes_take_their_genes_edges(write):
    ids = {"1001_at": "A", "1002_at": "A", "1003_at": "B /// Z"}
    edges, account = match(read_graph(write("a.sif", "A pp B\n"), ids=ids), columns(*ids))
    assert edges == {("1001_at", "1003_at"): 1, ("1002_at", "1003_at"): 1}
    assert "1 gene with several features" in account


def test_several_ids_of_a_symbol_merge_and_several_symbols_of_an_id_all_match(write):
    ids = write("ids.csv", "1,A\n2,A\n3,C\n3,D\n")
    graph = read_graph(write("a.csv", "1,3,0.5\n2,3,0.75\n1,2,1\n"), ids=ids)
    assert match(graph, columns("A", "C", "D"))[0] == {("A", "C"): 0.75, ("A", "D"): 0.75}


def test_sources_in_ids_and_in_symbols_merge(write):
    sources = [write("map.xml", KGML), write("a.sif", "AAA pp BBB CCC\n")]
    assert edges_of(read_graph(sources, ids=write("ids.txt", HGNC))) == SYMBOL_EDGES | {("AAA", "BBB"): 1}
    _, account = match(read_graph(sources), columns("AAA", "BBB"))
    assert "No node that is named by an identifier matched" in account


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ({99: "ZZZ"}, "knows none of the graph's nodes"),
        (pd.DataFrame([[1, 2, 3]]), "3 columns"),
        (7, "not int"),
    ],
)
def test_bad_ids(write, ids, message):
    with pytest.raises(InputError, match=message):
        read_graph(write("map.xml", KGML), ids=ids)
