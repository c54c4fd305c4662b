from graphlib import TopologicalSorter

import grimp


def test_no_module_is_in_an_import_cycle():
    """Imports inside functions and under TYPE_CHECKING count too; `static_order` raises CycleError for a cycle."""
    graph = grimp.build_graph("softmargin.engine", "softmargin.gui", cache_dir=None)
    dependencies = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "softmargin.engine.project" in list(TopologicalSorter(dependencies).static_order())
