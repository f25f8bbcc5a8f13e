from netgolf.leaderboard.copies import find_copies, fingerprint
from netgolf.submissions import Declaration, grade


def test_a_convolutional_network_is_found_with_its_filters_shuffled_or_noisy(image_task, convolutional):
    task, networks = image_task(), {seed: convolutional(seed) for seed in range(12)}
    networks |= {"shuffled": convolutional(0, [3, 1, 5, 0, 2, 4]), "noisy": convolutional(1, noise=0.001)}
    declared = Declaration(scaling="minmax")
    prints = {key: fingerprint(task, one, grade(task, one, declared)) for key, one in networks.items()}
    assert find_copies(prints, lambda key: key) == [["noisy", 1], ["shuffled", 0]]
