"""Small inputs that 0.1.0 misread or refused, loaded as a user would."""

import pytest

import graphstack as gs

# The arguments of `load`, and what its summary must hold.
READ = {
    "aleph_dash_before_list_in_rule": (".", {"facts": 1, "warnings": "helper/2"}),
    "aleph_one_file_target_name_reused_as_type": (
        "x.pl",
        {"facts": 4, "positives": 2, "negatives": 2},
    ),
    "boostsrl_facts_without_mode_unannounced": (".", {"warnings": "will not use: exposed/1"}),
    "boostsrl_unmarked_target_mode_false_warning": (
        ".",
        {"facts": 2, "examples": 2, "warnings": []},
    ),
    "class_named_na_unlabelled": (
        ". --target shops.region",
        {"classes": {"APAC": 10, "EU": 10, "NA": 10}},
    ),
    "gml_string_over_lines": ("x.gml --target tidal", {"entities": 2, "predicates": {"edge/2": 2}}),
    "graphml_nested_nodes_dropped": (
        "x.graphml --target tidal",
        {"entities": 5, "facts": 3, "positives": 2},
    ),
    "parquet_int96_far_dates_wrap": (
        ". --target leases.renewed --as-of 2021-07-01",
        {"predicates": {"days_since_ends_at/2": 0}},
    ),
    "parquet_struct_as_one_category": (
        ". --target parcels.damaged",
        {"predicates": {"box_kilos/2": 12, "box_material/2": 12, "sku/2": 12, "count/2": 12}},
    ),
    "popper_folder": (".", {"facts": 3, "positives": 1, "negatives": 1}),
    "pracmln_worlds_split_by_dashes": (
        ". --target Thrives",
        {"entities": 4, "positives": 2, "negatives": 2},
    ),
    "tables_apoc_export_links_lost": (
        ". --target club.left",
        {
            "types": {"Member": 12, "Course": 3},
            "predicates": {"KNOWS/2": 12, "TAKES/2": 12},
            "unlabelled": 0,
        },
    ),
    "tables_browser_quotes_kept": (". --target members.left --as-of 2023-07-01", {"examples": 6}),
    "tables_category_taken_for_link": (
        ". --target households.moved",
        {"inferred": "category: household_size", "facts": 100},
    ),
    "tables_durations_in_text_dropped": (
        ". --target calls.hung_up",
        {"inferred": "number: waited", "facts": 40},
    ),
    "tables_edge_file_taken_for_entities": (
        ". --target members.left",
        {
            "entities": 15,
            "predicates": {"mentors/2": 12, "takes/2": 12},
            "inferred": "between members and courses",
        },
    ),
    "tables_headerless_triples_lose_first_row": ("train.txt", {"facts": 14}),
    "tables_key_of_several_parts_refused": (
        ". --target pupil_info.passed",
        {"examples": 26, "inferred": "course + term + pupil_id"},
    ),
    "tables_later_years_not_hidden": (
        ". --target players.star --as-of 2016-01-01",
        {"predicates": {"runs/2": 4}},
    ),
    "tables_letter_codes_merged_as_yes_no": (
        ". --target kilns.cracked",
        {"inferred": "category: glaze"},
    ),
    "tables_link_to_one_of_several_tables": (
        ". --target recipes.featured",
        {"predicates": {"subject_id_recipes/2": 12, "subject_id_videos/2": 12}},
    ),
    "tables_link_with_date_part_missed": (
        ". --target inspections.swarmed",
        {"inferred": "link to inspections", "predicates": {"frames_inspected_on/2": 24}},
    ),
    "tables_lists_saved_as_text": (
        ". --target customers.churned",
        {"predicates": {"tags/2": 120, "topics/2": 120}},
    ),
    "tables_measure_taken_for_link": (
        ". --target rowers.squad",
        {"inferred": "number: points category: placetext", "facts": 6040},
    ),
    "tables_named_link_refused_over_one_to_one": (
        ". --target clinics.rural",
        {"predicates": {"visits_clinic/2": 48}},
    ),
    "tables_null_marker_as_category": (". --target boats.sank", {"predicates": {"flag/2": 20}}),
    "tables_phone_column_refused": (
        ". --target shops.closed",
        {"examples": 24, "warnings": "shops.phone"},
    ),
    "tables_role_prefixed_key_refused": (
        ". --target staff.tall",
        {"inferred": "link to staff: head_staff_id"},
    ),
    "tables_rows_dated_by_later_step": (
        ". --target orders.gift --as-of 2024-07-01",
        {"examples": 6},
    ),
    "tables_six_digit_dates": (". --target loans.repaid --as-of 1996-01-01", {"examples": 6}),
    "tables_space_separated_edge_list": ("edges.txt", {"facts": 300}),
    "tu_graph_folder": (
        ".",
        {"types": {"graphs": 2, "nodes": 4}, "predicates": {"edges/2": 4}, "examples": 2},
    ),
    "tuffy_weighted_evidence": (". --target Thrives", {"facts": 1, "positives": 1, "negatives": 1}),
    "zero_padded_keys_dropped": (
        ". --target customers.vip",
        {"entities": 500, "predicates": {"customer_id/2": 300}},
    ),
}
REFUSED = {
    "example_weights_ignored": (None, r"neg.txt, line 1: .*sample_weight"),
    "label_spellings_become_negatives": ("customers.status=churned", "'churned'.*'Churned'"),
    "rows_without_key_dropped": ("customers.churned", "20 of the rows .* no id.*line 2"),
    "rule_with_mode_skipped": (None, "line 3: solvent/1 has a mode, but its rule cannot be run"),
    "short_rows_shift_label_into_fact": ("customers.churned", "line 2 lacks a cell.*churned"),
    "tables_continuation_rows_become_examples": ("orders.risk level", "line 3 continues the row"),
    "tables_files_skipped_silently": (
        "customers.churned",
        "orders.json, orders.parquet, orders.txt",
    ),
    "tables_mixed_currencies": (
        "customers.churned",
        r"mix mixes currencies \(\$, ¥, €\).*--column",
    ),
}


@pytest.mark.parametrize("name", READ)
def test_it_is_read(fault, cli, name):
    arguments, expected = READ[name]
    fault(name)
    summary = cli("load", *arguments.split(), "--dry-run", "--json").json
    for key, wanted in expected.items():
        if isinstance(wanted, str):
            assert wanted in " ".join(" ".join(summary[key]).split())
        elif key == "predicates":
            assert wanted.items() <= summary[key].items()
        else:
            assert summary[key] == wanted


@pytest.mark.parametrize("name", [n for n in READ if n.startswith(("tables", "parquet", "tu_"))])
def test_its_written_recipe_reads_the_same(fault, tmp_path, name):
    source, *words = READ[name][0].split()
    options = dict(zip(["target", "as_of"], words[1::2], strict=False))
    if source != "train.txt":
        fault(name)
        data = gs.read(source, write_recipe=tmp_path / "saved.toml", **options)
        assert gs.read(tmp_path / "saved.toml") == data


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused(fault, name):
    with pytest.raises(gs.GraphstackError, match=REFUSED[name][1]):
        gs.read(fault(name), target=REFUSED[name][0])


@pytest.mark.parametrize("form", ["orders", "orders.json", "orders.parquet", "orders.txt"])
def test_each_form_of_a_table_is_read_alone(fault, form):
    folder = fault("tables_files_skipped_silently")
    for other in {*folder.glob("orders*")} - {folder / form}:
        other.rename(folder / f".{other.name}")
    data = gs.read(folder, target="customers.churned")
    assert data.tables["customer_id/2"].predicate.types == ("orders", "customers")


@pytest.mark.parametrize(
    ("name", "source", "target"),
    [("facts_no_modes_cannot_count", ".", None), ("repeated_edges_merged", "pay.graphml", "fraud")],
)
def test_what_repeats_can_be_counted(fault, name, source, target):
    fault(name)
    data = gs.read(source, target=target)
    X, y = data.examples()
    model = gs.RDNBoostClassifier(data, random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) == 1
