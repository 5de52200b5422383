"""Property graphs: networkx, GML, GraphML and py2neo."""
