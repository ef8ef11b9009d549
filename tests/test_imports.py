import grimp
import networkx as nx


def test_no_modules_import_each_other_even_for_annotations():
    package = grimp.build_graph("lspool_cli", cache_dir=None)
    imports = nx.DiGraph((a, b) for a in package.modules for b in package.find_modules_directly_imported_by(a))
    assert imports.has_edge("lspool_cli.api", "lspool_cli.coarsen.run")
    assert [part for part in nx.strongly_connected_components(imports) if len(part) > 1] == []
