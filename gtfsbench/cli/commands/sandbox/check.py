import typer

from gtfsbench.cli.options import AsJson, Backend, print_json
from gtfsbench.terminal import printable


def command(sandbox: Backend = "auto", as_json: AsJson = False) -> None:
    """Test which of the sandbox's protections work on this machine."""
    from gtfsbench.execute.checks import check_sandbox

    backend, checks = check_sandbox(sandbox)
    failed = [check for check in checks if not check.holds]
    if as_json:
        print_json({"sandbox": backend, "ok": not failed, "checks": [check._asdict() for check in checks]})
    else:
        for check in checks:
            print(
                f"holds  {check.protection}" if check.holds else printable(f"FAILS  {check.protection} ({check.seen})")
            )
        print(f"{len(checks) - len(failed)} of {len(checks)} hold on the {backend} back end, without RestrictedPython.")
    if failed:
        raise typer.Exit(1)
