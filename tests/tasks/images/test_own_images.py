import pickle
from pathlib import Path

import numpy as np
import pytest
from netgolf.leaderboard.task_version import task_version
from netgolf.tasks import Choices, UnusableTask, copy_task, export, load_task, new_image_task
from PIL import Image

PLAIN = Choices(threshold="90%", private=0)


def from_npz(choices=PLAIN, **arrays):
    np.savez("own.npz", **arrays)
    return new_image_task("own.npz", "own.toml", choices, replace=True)


def saved(path, pixels, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels.squeeze())).save(path, **options)


def in_folders(root, pixels, labels, names=("cat", "Dog", "emu")):
    for number, (image, label) in enumerate(zip(pixels, labels, strict=True)):
        saved(f"{root}/{names[label]}/{number}.png", image)


def pairs(task, *parts):
    names = task.target.categories
    return {
        (image.tobytes(), names[int(label)])
        for part in parts or task.rows
        for image, label in zip(task.images(part), task.targets(part), strict=True)
    }


@pytest.mark.parametrize(
    "arrays",
    [
        lambda x, y: {"X": x, "Y": y[:, None]},
        lambda x, y: {"images": x.transpose(0, 3, 1, 2), "labels": y.astype(float)},
        lambda x, y: {"data": x / 255, "target": np.eye(3)[y], "paths": np.array([None], object)},
        lambda x, y: {"arr_0": (x / 127.5 - 1).astype(np.float32), "arr_1": y + 1},
        lambda x, y: {"x": x.astype(np.int64), "y": np.array([b"a", b"b", b"c"])[y]},
    ],
)
def test_an_npz_gives_the_same_task_however_it_was_saved(bars, arrays):
    pixels, labels = bars(30, 3)
    clean = task_version(task := from_npz(x=pixels, y=labels).task), task.rows["test"]
    task = from_npz(**arrays(pixels, labels)).task
    assert np.array_equal(task.stored_images[0], pixels)
    assert np.array_equal(task.stored_images[1], labels)
    assert np.array_equal(task.rows["test"], clean[1])
    assert (task_version(task) == clean[0]) == (task.target.categories == ("0", "1", "2"))


def test_its_own_split_is_kept_without_the_test_images_that_are_training_images(bars):
    x, y = bars(60)
    parts = {"train": np.s_[:30], "val": np.s_[30:45], "test": np.s_[42:]}
    arrays = {
        f"{part}_{key}": one[rows]
        for part, rows in parts.items()
        for key, one in [("images", x), ("labels", y)]
    }
    made = from_npz(Choices(threshold="90%"), **arrays)
    assert np.array_equal(made.task.images("test"), x[45:])
    assert [len(rows) for rows in made.task.rows.values()] == [36, 15, 9]
    assert "copies of training images: 3" in " ".join(made.notes)


def test_copies_of_an_image_stay_on_one_side_of_the_split(bars):
    x, y = bars(30)
    task = from_npz(Choices(threshold="90%"), x=np.tile(x, (3, 1, 1, 1)), y=np.tile(y, 3)).task
    assert sum(len(pairs(task, part)) for part in task.rows) == 30


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        (lambda x, y: {"a": x, "b": y}, "its arrays are a, b: name them x and y"),
        (lambda x, y: {"x_train": x, "y_train": y, "x_test": x}, "name them"),
        (lambda x, y: {"x": x, "y": y[1:]}, "30 images and 29 labels"),
        (lambda x, y: {"x": x, "y": y / 7}, "one class for each image"),
        (lambda x, y: {"x": x, "y": y * 0}, "at least two classes"),
        (lambda x, y: {"x": x, "y": y.astype(object)}, "Python objects"),
        (lambda x, y: {"x": x * np.nan, "y": y}, "NaN"),
        (lambda x, y: {"x": x.reshape(30, -1), "y": y}, "shape 30 x 48: reshape"),
        (lambda x, y: {"x_train": x, "y_train": y, "x_test": x[:, 1:], "y_test": y}, "one shape"),
        (lambda x, y: {"x_train": x, "y_train": y, "x_test": x, "y_test": y}, "every test image"),
        (lambda x, y: {"x_train": x, "y_train": y, "x_test": ~x, "y_test": y + 1}, "no training image of 3"),
    ],
)
def test_a_wrong_npz_is_refused_with_its_cause(bars, arrays, cause):
    with pytest.raises(UnusableTask, match=cause):
        from_npz(**arrays(*bars(30)))
    assert not list(Path().glob("own*.toml")) + list(Path().glob("own-*"))


def test_folders_are_classes_in_the_frameworks_order_and_other_files_are_named(bars, netgolf, monkeypatch):
    pixels, labels = bars(30)
    in_folders("pets/pets", pixels, labels)
    for name in "cat/.DS_Store", "cat/Thumbs.db", "cat/notes.txt", "README.md":
        Path("pets/pets", name).write_text("words")
    Path("pets/pets/emu/cut.png").write_bytes(Path("pets/pets/emu/2.png").read_bytes()[:60])
    saved("pets/pets/emu/huge.png", np.zeros((40, 40), np.uint8))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    told = netgolf("task new pets --out pets.toml").stdout
    task = load_task("pets.toml")
    assert (task.image_shape, task.target.categories) == ((6, 8, 1), ("Dog", "cat", "emu"))
    assert pairs(task) == {
        (x.tobytes(), ("cat", "Dog", "emu")[y]) for x, y in zip(pixels, labels, strict=True)
    }
    assert all(name in told for name in ("notes.txt", "README.md", "cut.png", "huge.png", "Proposed"))
    assert "Thumbs" not in told
    assert task.threshold > task.baseline()


def test_train_and_test_folders_are_the_split(bars):
    pixels, labels = bars(30)
    in_folders("pets/Training", pixels[:21], labels[:21])
    in_folders("pets/test_set/test_set", pixels[21:], labels[21:], ("Cat", "dog", "emu"))
    task = new_image_task("pets", "pets.toml", PLAIN).task
    assert {image for image, _ in pairs(task, "test")} == {image.tobytes() for image in pixels[21:]}
    assert task.target.categories == ("Dog", "cat", "emu")


def test_images_of_any_mode_size_or_rotation_come_out_as_they_look(bars):
    pixels, labels = bars(30, 3)
    in_folders("pets", pixels, labels)
    upright, grey, exif = bars(1, 3, seed=1)[0][0], bars(1, seed=2)[0][0], Image.Exif()
    exif[0x0112] = 6  # to be turned a quarter clockwise
    saved("pets/odd/turned.png", np.rot90(upright), exif=exif)
    saved("pets/odd/deep.png", grey.astype(np.uint16) * 257)
    saved("pets/odd/clear.png", Image.new("RGBA", (8, 6)))
    saved("pets/odd/more/palette.gif", Image.new("RGB", (8, 6), "red").quantize())
    saved("pets/odd/wide.bmp", np.pad(np.full((6, 8, 3), 9, np.uint8), [(0, 0), (5, 5), (0, 0)]))
    made = new_image_task("pets", "pets.toml", PLAIN)
    wanted = upright, grey, 255, (255, 0, 0), 9
    assert {image for image, name in pairs(made.task) if name == "odd"} == {
        np.broadcast_to(np.uint8(one), (6, 8, 3)).tobytes() for one in wanted
    }
    assert "1 of the 35 images" in made.notes[0]
    assert new_image_task("pets", "small.toml", PLAIN, size="3x4").task.image_shape == (3, 4, 3)


@pytest.mark.parametrize("hide_test", [True, False])
def test_a_hand_out_has_the_public_images_and_no_others(image_task, hide_test, monkeypatch):
    task = image_task(3, hide_test=hide_test)
    file, *arrays = copy_task(task, "out")
    assert [path.name for path in arrays] == [f"{part}.npz" for part in task.public_parts]
    assert np.array_equal(np.load("out/train.npz")["x"], task.images("train"))
    assert np.array_equal(np.load("out/train.npz")["y"], task.targets("train"))
    public = pairs(task, *task.public_parts)
    monkeypatch.setenv("NETGOLF_HOME", "students")
    assert pairs(load_task(file)) == public
    assert load_task(file).has_test_rows != hide_test
    monkeypatch.setenv("NETGOLF_HOME", "another")
    np.savez("out/train.npz", x=task.images("train")[::-1], y=task.targets("train"))
    with pytest.raises(UnusableTask, match="not those that bars was made for"):
        load_task(file).images("train")


def test_a_courses_copy_has_the_same_version_until_a_pixel_or_the_judged_rows_change(image_task):
    task = image_task()
    copy = load_task(copy_task(task, "course", private=True)[0])
    assert task_version(copy) == task_version(task)
    pixels, labels = map(np.array, task.stored_images)
    pixels[task.rows["private"][0], 0, 0] += 1
    assert task_version(task.with_images(pixels, labels)) != task_version(task)
    Path("both.toml").write_text('extends = "bars.toml"\njudged_on = ["train", "test"]')
    assert task_version(load_task("both.toml")) != task_version(task)
    assert [path.name for path in export(task, "all", private=True)] == [
        "train.npz",
        "test.npz",
        "private.npz",
    ]


def test_what_is_sent_to_other_machines_has_no_private_image(image_task):
    task = image_task()
    sent = pickle.dumps(task.without_private_values())
    assert all(image.tobytes() in sent for image in task.images("test"))
    assert not any(image.tobytes() in sent for image in task.images("private"))
    held = task.with_validation_rows()
    assert pairs(held) == pairs(task, "train")
    assert len(held.rows["test"]) == len(task.rows["train"]) // 5
