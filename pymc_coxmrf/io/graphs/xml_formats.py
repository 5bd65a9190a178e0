"""Parsing XML safely, and telling KGML from GraphML."""

from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException, ElementTree

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.io.graphs.edges import EdgeTable
from pymc_coxmrf.io.graphs.graphml import parse_graphml
from pymc_coxmrf.io.graphs.kgml import parse_kgml

MAX_XML_CHARACTERS = 200_000_000


def parse_xml_graph(text: str) -> EdgeTable:
    if len(text) > MAX_XML_CHARACTERS:
        raise InputError(f"XML is read up to {MAX_XML_CHARACTERS:,} characters. Export an edge list instead.")
    text = text.lstrip()
    try:
        root = ElementTree.fromstring(text)
    except DefusedXmlException as error:
        raise InputError("The XML declares entities, which are not expanded. Remove them.") from error
    except ParseError as error:
        raise InputError(f"The XML is damaged or incomplete: {error}.") from error
    kind = root.tag.rpartition("}")[2]
    if kind == "pathway":
        return parse_kgml(root)
    if kind == "graphml":
        return parse_graphml(text)
    raise InputError(f"The XML starts with <{kind}>, so it is neither KGML (<pathway>) nor GraphML.")
