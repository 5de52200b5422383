// Tallies one template's votes and writes them back. Running it again changes nothing.
{{tally}}
{{stack}}
