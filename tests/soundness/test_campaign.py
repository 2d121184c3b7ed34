import campaign
import pytest

FEWEST_SEEDS = 6


@pytest.mark.parametrize("family", campaign.FAMILIES, ids=lambda family: family.__name__)
def test_a_slice_of_the_campaign(family):
    for seed in range(max(FEWEST_SEEDS, campaign.FAMILIES[family] // 4)):
        assert campaign.run_case(seed, family).total()
