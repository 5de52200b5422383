"""The parts of a relational dependency network: what depends on what, and Gibbs sampling."""
