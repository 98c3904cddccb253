"""Published folders, saved again."""

import pickle
import shutil

import pytest
from test_export import TEXTS, encode_all, save_beside_custom_code
from transformers import AutoTokenizer

import pairloom
from benchmarks import inputs


@pytest.mark.parametrize("name", ["smollm2", "modernbert", "gpt2", "roberta"])
def test_a_loaded_folder_keeps_its_roles_and_chat_template(name, tmp_path):
    ours = pickle.loads(pickle.dumps(pairloom.load(inputs.vocabulary(name), on_unknown="skip")))
    shutil.copy(inputs.vocabulary(name) / "config.json", tmp_path)
    ours.save_pretrained(tmp_path)
    before, after = map(AutoTokenizer.from_pretrained, [inputs.vocabulary(name), tmp_path])
    assert after.special_tokens_map == before.special_tokens_map
    assert after.chat_template == before.chat_template
    assert after.model_max_length == before.model_max_length
    assert after(TEXTS).input_ids == encode_all(ours)


def test_a_saved_folder_allows_no_code_to_run_in_transformers_4(in_transformers_4, tmp_path):
    save_beside_custom_code(tmp_path)
    script = """
        import io, sys, transformers
        sys.stdin = io.StringIO()
        for opener in "AutoTokenizer", "AutoProcessor", "AutoConfig":
            try:
                getattr(transformers, opener).from_pretrained(sys.argv[1])
            except ValueError as error:
                print("refused" if "custom code" in str(error) else error)
    """
    assert in_transformers_4(script, tmp_path).count("refused") == 3
