from softmargin.engine.project import Project


def test_labels_imports_and_prints_a_codebook(softmargin, tmp_path):
    Project.create(project_path := tmp_path / "new.softmargin").close()
    (codebook_path := tmp_path / "codebook.csv").write_text("layer,name,keywords\ncategories,sports,goal|match\n")
    assert softmargin("labels", project_path, codebook_path).out.startswith("Added 1 label")
    printed_csv = softmargin("labels", project_path).out
    assert printed_csv.splitlines()[-1] == "categories,sports,,goal|match,#0072B2"
    codebook_path.write_text(printed_csv)
    assert softmargin("labels", project_path, codebook_path).out == "Added 0 labels and updated 0.\n"
