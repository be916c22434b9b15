"""Runs Arm's model on the cases. Its results do not depend on our build, so they are kept."""

from tooling import arm
from tooling.conformance.case import Case


def run_arm_model(case: Case) -> None:
    """Leaves the outputs in the case's `arm` folder, and the status last of all."""
    status_file = case.arm_folder / "status"
    if status_file.exists():
        return
    case.arm_folder.mkdir(exist_ok=True)
    status = case.run(arm.MODEL, f"--output_dir={case.arm_folder}")
    if status == "VALID" and case.compliance:
        precise = case.arm_folder / "precise"
        precise.mkdir(exist_ok=True)
        case.run(arm.MODEL, f"--output_dir={precise}", "--precise_mode=1")
    status_file.write_text(status)


def arm_status(case: Case) -> str:
    return (case.arm_folder / "status").read_text()
