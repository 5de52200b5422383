"""Neo4j's exports, triples, and what GML, GraphML and Popper allow."""

import json

import networkx as nx
import pytest

import graphstack as gs


def read(folder, files, name="", **options):
    for file, text in files.items():
        (folder / file).write_text(text)
    return gs.read(folder / name, **options)


def test_bulk_import_with_id_spaces_types_and_header_files(tmp_path):
    files = {
        "people_header.csv": "pid:ID(P),born:date,tags:string[],ill:boolean,:LABEL\n",
        "people_part1.csv": "1,2001-02-03,a;b,true,Person\n2,1999-01-01,b,false,Person;Actor\n",
        "films.csv": "fid:ID(F),year:int\n1,1999\n",
        "roles.csv": ":START_ID(P),:END_ID(F),:TYPE\n1,1,WROTE\n2,1,ACTED_IN\n",
    }
    data = read(tmp_path, files, target="people.ill")
    assert data.tables["WROTE/2"].predicate.types == ("people", "films")
    wanted = {
        ("ACTED_IN", "2", "1"),
        ("tags", "1", "b"),
        ("born", "1", "2001-02-03"),
        ("_labels", "2", "Actor"),
    }
    assert wanted <= set(data.facts())


def test_a_node_from_neo4j_browser_becomes_columns(tmp_path):
    text = 'n\n"{""age"":3,""town"":""Ys""}"\n"{""age"":4}"\n'
    wanted = {("n_age", "0", "3"), ("n_age", "1", "4"), ("n_town", "0", "Ys")}
    assert set(read(tmp_path, {"export.csv": text}).facts()) == wanted


def test_apoc_json_lines(tmp_path):
    records = [
        {"type": "node", "id": "0", "labels": ["User"], "properties": {"ill": True, "age": 7}},
        {"type": "node", "id": "1", "labels": ["User"], "properties": {"ill": False}},
        {
            "type": "relationship",
            "id": "0",
            "label": "KNOWS",
            "start": {"id": "0"},
            "end": {"id": "1"},
        },
    ]
    data = read(tmp_path, {"all.json": "\n".join(map(json.dumps, records))}, target="User.ill")
    assert set(data.facts()) == {("KNOWS", "0", "1"), ("age", "0", "7")}


def test_an_edge_list_with_comments_and_weights_beside_its_nodes(tmp_path):
    files = {
        "nodes.csv": "id,ill\n1,yes\n2,no\n3,no\n",
        "g.edges": "# from to\n1 2 0.5\n2  3 1\n3 1 2\n",
    }
    assert {("g", "1", "2"), ("weight", "1", "2", "0.5")} <= set(
        read(tmp_path, files, target="ill").facts()
    )


def test_held_out_triples_are_no_facts(tmp_path):
    files = {"train.txt": "a\tlikes\tb\nb\tlikes\tc\n", "test.txt": "c\tlikes\td\n"}
    data = read(tmp_path, files)
    assert data.facts() == [("likes", "a", "b"), ("likes", "b", "c")]
    assert gs.check(data).types == {"entity": 4}


def test_graphml_with_edges_of_both_kinds_and_a_hyperedge(tmp_path):
    text = """<graphml><key id="k" for="all" attr.name="size" attr.type="int"/>
    <graph edgedefault="undirected"><node id="a"><data key="k"> 3 </data></node><node id="b"/>
    <node id="c"/><edge source="a" target="b"/><edge source="b" target="c" directed="true"/>
    <hyperedge id="h"><endpoint node="a"/></hyperedge></graph></graphml>"""
    facts = set(read(tmp_path, {"g.graphml": text}).facts())
    assert facts == {
        ("size", "a", "3"),
        ("hyperedge", "h"),
        *(("edge", *ends) for ends in ["ab", "ba", "bc", "ha"]),
    }


def test_gml_with_entities_and_inner_lists(tmp_path):
    text = 'graph [ directed 1 node [ id 1 town "K&#246;ln &amp; Bonn" at [ x 1.5E1 ] ] ]'
    assert set(read(tmp_path, {"g.gml": text}).facts()) == {
        ("town", "1", "Köln & Bonn"),
        ("at_x", "1", "15"),
    }


def test_a_relationships_property_as_the_target():
    graph = nx.DiGraph()
    graph.add_edges_from(
        (f"u{i}", f"m{i % 3}", {"type": "RATED", "grade": "ABC"[i % 3]}) for i in range(9)
    )
    data = gs.read(graph, target="RATED.grade=A,C")
    assert (len(data.examples()[1]), data.examples()[1].sum()) == (9, 6)


def test_popper_with_types_and_a_bias_that_is_not_prolog(tmp_path):
    files = {
        "exs.pl": ":- discontiguous pos/1.\npos(f(a)).\nneg(f(b)). % no\n",
        "bk.pl": "has(a,c1). has(b,c2). long(c1). odd(c2).\n",
        "bias.pl": "head_pred(f,1). body_pred(has,2). body_pred(long,1).\ntype(f,(train,)).\n"
        "type(has,(train,car)). type(long,(car,)).\n:- clause(C), #count{V : var(C,V)} != 1.\n",
    }
    data = read(tmp_path, files)
    assert data.tables["has/2"].predicate.types == ("train", "car")
    assert {mode.name for mode in data.modes} == {"has", "long"}


@pytest.mark.parametrize("atom", ["0.4 Ill(Bo)", "0.4::Ill(Bo)"])
def test_soft_evidence_is_refused(tmp_path, atom):
    with pytest.raises(gs.GraphstackError, match=r"line 2: .*weighted atoms are not read"):
        read(tmp_path, {"x.mln": "*Ill(person p)\n", "x.db": f"Ill(Al)\n{atom}\n"}, target="Ill")
