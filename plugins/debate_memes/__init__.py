"""Memes: their tasks, data set layouts, enrichers, presets and examples."""

from pathlib import Path

from debate import hookimpl

HERE = Path(__file__).parent


@hookimpl
def debate_tasks() -> dict[str, Path]:
    return {path.stem: path for path in (HERE / "tasks").glob("*.yaml")}


@hookimpl
def debate_presets() -> dict[str, Path]:
    return {path.stem: path for path in (HERE / "presets").glob("*.yaml")}


@hookimpl
def debate_examples() -> dict[str, Path]:
    return {"demo": HERE / "examples" / "memes.jsonl"}


@hookimpl
def debate_enrichers() -> dict[str, str]:
    return {
        "ocr": "debate_memes.ocr:OCR",
        "lettering": "debate_memes.ocr:MissedLettering",
        "inpaint": "debate_memes.inpaint:Inpaint",
        "caption": "debate_memes.caption:Caption",
    }


@hookimpl
def debate_readers() -> dict[str, str]:
    return {
        "harmeme": "debate_memes.layouts:HarMeme",
        "fhm": "debate_memes.layouts:HatefulMemes",
        "fhm-finegrained": "debate_memes.layouts:FineGrainedHatefulMemes",
        "hatred": "debate_memes.hatred:HatReD",
        "mami": "debate_memes.layouts:Mami",
        "multioff": "debate_memes.layouts:MultiOff",
    }
