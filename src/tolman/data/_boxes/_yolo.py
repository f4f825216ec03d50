"""The YOLO format: a text file beside each image, or under `labels` in place of `images`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from .._errors import InputError
from .._files import read_text, write_text
from ._set import SPLITS, SUFFIXES, Box, BoxSet, Sample, fitted, split_named, upright_size

_FORM = "`class x y width height`, with the centre and the size as shares of the image's, 0 to 1"
_NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
_BOX = r"\s*[\d.]+(\s+[\d.,]+){4}"
_MOST_CLASSES = 100_000


def yolo_files(folder: Path) -> list[Path]:
    """The files that could describe a set, of which `data.yaml` outranks the others."""
    paths = [path for path in sorted(folder.iterdir()) if path.suffix.lower() in (".yaml", ".yml")]
    return [path for path in paths if path.stem.lower() in ("data", "dataset")] or paths


def read_yolo(source: Path) -> BoxSet:
    """The set that a YAML file describes or, for a folder, that its subfolders' names do."""
    images, names = _found(source) if source.is_dir() else _described(source)
    first = images.get("train") or [path for paths in images.values() for path in paths]
    if not any(_labels_of(path).exists() for path in first):
        where = f" in {_labels_of(first[0]).parent}" if first else ""
        raise InputError(
            f"{source} has no labels{where}. It should hold COCO's JSON files, or YOLO's `labels` "
            "beside its `images`, in folders of the same names."
        )
    for folder in {_labels_of(path).parent for paths in images.values() for path in paths}:
        _refuse_orphans(folder)
    most = len(names) or _MOST_CLASSES
    splits = {split: [_sample(path, most) for path in paths] for split, paths in images.items()}
    labels = [box.label for samples in splits.values() for own in samples for box in own.boxes]
    return BoxSet("yolo", names or [*map(str, range(max(labels, default=0) + 1))], splits)


def _described(path: Path) -> tuple[dict[str, list[Path]], list[str]]:
    try:
        # Every value stays text, so that a class may be called `no` or `null`.
        table = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}.") from None
    table = {k.lower(): v for k, v in table.items()} if isinstance(table, dict) else {}
    home = path.parent / _as_path(table.get("path") if isinstance(table.get("path"), str) else "")
    images: dict[str, list[Path]] = {}
    for key, value in table.items():
        if (split := split_named(key)) and key.isalpha() and value not in ("", "null", "~"):
            entries = _texts(value if isinstance(value, list) else [value], key, path)
            listed = (each for entry in entries for each in _listed(entry, home, path))
            images.setdefault(split, []).extend(listed)
    if not images:
        raise InputError(f"{path} names no images. Give it a line such as `train: images/train`.")
    names = table.get("names") or []
    if isinstance(names, dict):
        names = [names.get(str(label)) for label in range(len(names))]
    return images, _texts(names, "names", path)


def _texts(values: Any, key: str, path: Path) -> list[str]:
    if not (isinstance(values, list) and all(isinstance(value, str) for value in values)):
        raise InputError(f"{path}: `{key}` should be a list of names, or names numbered from 0.")
    return values


def _as_path(text: Any) -> Path:
    return Path(text.strip().replace("\\", "/").replace("\0", ""))


def _listed(entry: str, home: Path, path: Path) -> list[Path]:
    """The images of a folder, or of a text file that lists them."""
    # A set that has moved keeps its old `path`, and Roboflow starts each entry with `../`.
    tries = [path.parent / _as_path(entry), home / _as_path(entry)]
    tries.append(path.parent / _as_path(entry.removeprefix("../")))
    if not (found := next((each for each in tries if each.exists()), None)):
        raise InputError(f"{path} names `{entry}`, and {tries[1]} does not exist. Correct it.")
    return _images_in(found) if found.is_dir() else _images_named_in(found)


def _images_named_in(path: Path) -> list[Path]:
    """Darknet's lists start from a folder above the set, so leading folders may have to go."""
    images = []
    for name in (_as_path(line) for line in read_text(path).split("\n") if line.strip()):
        tries = [path.parent.joinpath(*name.parts[start:]) for start in range(len(name.parts))]
        images.append(next((each for each in tries if each.is_file()), path.parent / name))
    return images


def _by_lists(folder: Path) -> dict[str, list[Path]]:
    """The splits that files such as `train.txt` and `valid.txt` give, unless those are labels."""
    images: dict[str, list[Path]] = {}
    for path in sorted(folder.glob("[!.]*.txt")):
        if (split := split_named(path.stem)) and not re.match(_BOX + r"|\s*$", read_text(path)):
            images.setdefault(split, []).extend(_images_named_in(path))
    return images


def _by_folders(folder: Path) -> dict[str, list[Path]]:
    """Where folders set some images apart, an image outside them is a stray or a doubt."""
    everything = _images_in(folder)
    homes = {path: path.parent.relative_to(folder).as_posix().lower() for path in everything}
    splits = {path: split_named(home) for path, home in homes.items()}
    if not any(splits.values()):
        chosen = {path for path, home in homes.items() if "images" in home.split("/")} or homes
        splits = {path: "train" if path in chosen else None for path in everything}
    images: dict[str, list[Path]] = {}
    for path, split in splits.items():
        if split:
            images.setdefault(split, []).append(path)
        elif _labels_of(path).exists():
            raise InputError(
                f"{path.parent} holds labelled images of no known split. Name it `train`, `val` or "
                "`test`, or describe the set in a `data.yaml`."
            )
    return images


def _found(folder: Path) -> tuple[dict[str, list[Path]], list[str]]:
    images = _by_lists(folder) or _by_folders(folder)
    lists = [p for depth in ("", "*/", "*/*/") for n in _NAME_LISTS for p in folder.glob(depth + n)]
    lines = read_text(lists[0]).split("\n") if lists else []
    return images, [line.strip() for line in lines if line.strip()]


def _images_in(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    return [p for p in paths if not any(part[0] == "." for part in p.relative_to(folder).parts)]


def _swapped(path: Path, old: str, new: str) -> Path:
    """With the last folder of one name under another, if there is such a folder."""
    parts = path.absolute().parts
    for index in reversed(range(len(parts))):
        if parts[index].lower() == old:
            homes = (Path(*parts[:index], name) for name in (new, new.title(), new.upper()))
            home = next((each for each in homes if each.is_dir()), None)
            return home.joinpath(*parts[index + 1 :]) if home else path
    return path


def _labels_of(image: Path) -> Path:
    path = _swapped(image.parent, "images", "labels") / f"{image.stem}.txt"
    return path if path.exists() else path.with_suffix(".TXT")


def _refuse_orphans(folder: Path) -> None:
    """A label file without its image means that the image is missing."""
    beside = _swapped(folder, "labels", "images")
    stems = {path.stem for path in beside.glob("*") if path.suffix.lower() in SUFFIXES}
    for path in sorted(folder.glob("[!.]*.txt")):
        if path.stem not in stems and re.match(_BOX, read_text(path)):
            raise InputError(f"{path} has no image in {beside}. Put it there, or remove the file.")


def _sample(image: Path, classes: int) -> Sample:
    (width, height), path = upright_size(image), _labels_of(image)
    boxes = _boxes(path, width, height, classes) if path.exists() else ()
    return Sample(image, width, height, tuple(boxes))


def _boxes(path: Path, width: int, height: int, classes: int) -> Iterator[Box]:
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not (words := line.partition("#")[0].split()):
            continue
        place = f"{path}, line {number}"
        try:
            label, x, y, across, down = (float(word.replace(",", ".")) for word in words)
        except ValueError:
            raise InputError(f"{place} is not five numbers. Give a box as {_FORM}.") from None
        if not (label.is_integer() and 0 <= label < classes):
            raise InputError(f"{place}: there is no class {words[0]}. Use 0 to {classes - 1}.")
        corner = (x - across / 2) * width, (y - down / 2) * height
        box = Box(int(label), *corner, across * width, down * height)
        yield fitted(box, width, height, place, _FORM)


def write_yolo(boxes: BoxSet, folder: Path) -> None:
    """Write `data.yaml` and `labels` for a folder's `images`. It has no room for ignored boxes."""
    for split, samples in boxes.splits.items():
        (labels := folder / "labels" / split).mkdir(parents=True, exist_ok=True)
        for own in samples:
            text = "".join(_lines(own.boxes, own.width, own.height))
            (labels / f"{own.path.stem}.txt").write_text(text, encoding="utf-8", newline="\n")
    table: dict[str, Any] = {split: f"images/{split}" for split in SPLITS if split in boxes.splits}
    table |= {"nc": len(boxes.classes), "names": dict(enumerate(boxes.classes))}
    write_text(folder / "data.yaml", yaml.safe_dump(table, sort_keys=False, allow_unicode=True))


def _lines(boxes: Sequence[Box], width: int, height: int) -> Iterator[str]:
    for box in boxes:
        if not box.ignored:
            centre = (box.x + box.width / 2) / width, (box.y + box.height / 2) / height
            shares = (*centre, box.width / width, box.height / height)
            yield " ".join([str(box.label), *(f"{share:.9f}" for share in shares)]) + "\n"
