from pathlib import Path

import click

from cyclewise.app.lab import Lab
from cyclewise.app.options import pass_workspace
from cyclewise.app.output import say
from cyclewise.app.question_options import OUTPUT
from cyclewise.warehouse.workspace import Workspace, write_whole


@click.command("report")
@click.option("--material")
@click.option("--study")
@click.option("-o", "--output", type=OUTPUT, help="[default: in the workspace's reports folder]")
@pass_workspace
def command(
    workspace: Workspace, material: str | None, study: str | None, output: Path | None
) -> None:
    """Write one self-contained HTML file on a material or a study, and print its path."""
    # Matplotlib must load after the workspace is known, as it keeps its cache there.
    from cyclewise.app.report.material import material_report
    from cyclewise.app.report.pages import study_report

    lab = Lab(workspace.root)
    if material and not study:
        page, path = material_report(lab, material), workspace.report(f"material {material}")
    elif study and not material:
        page, path = study_report(lab, study), workspace.report(study)
    else:
        raise click.UsageError("Give either --material or --study.")
    write_whole(output or path, page.encode())
    say(str(output or path))
