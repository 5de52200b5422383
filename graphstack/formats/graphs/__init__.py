"""Graphs: networkx, py2neo, GML, GraphML, Neo4j's exports, arrays, TU collections and triples."""
