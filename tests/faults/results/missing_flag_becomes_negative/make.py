import networkx as nx

G = nx.path_graph(90)
for i, node in G.nodes.items():  # ill is known for the first 45 alone
    node.update(age=20.0 + i % 7, tall=i % 2 == 0, **({"ill": i % 3 == 0} if i < 45 else {}))
nx.write_graphml(G, "people.graphml")
