"""Models with their real weights, which come from Hugging Face."""

import torch
import transformers
from doors import bits

from warpsmith.torch import reproducible


def test_a_sentence_has_the_same_embedding_alone_and_in_a_padded_batch():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer, model = transformers.AutoTokenizer.from_pretrained(name), transformers.AutoModel.from_pretrained(name)

    @torch.no_grad()
    def embed(sentences):
        batch = tokenizer(sentences, padding=True, return_tensors="pt")
        mask = batch.attention_mask[..., None]
        return torch.nn.functional.normalize((model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1))

    sentences = ["Hello.", "A cat sat on the mat.", "The compiler turns tensor arithmetic into machine code. " * 5]
    with reproducible():
        together = embed(sentences)
        assert bits(torch.cat([embed([each]) for each in sentences])) == bits(together)
    torch.testing.assert_close(together, embed(sentences))


def test_resnet_50_gives_eagers_classes():
    model = transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    rows, columns = torch.meshgrid(torch.arange(224), torch.arange(224), indexing="ij")
    chequers, rings = (rows // 16 + columns // 16) % 2, torch.hypot(rows - 112.0, columns - 112.0) // 8 % 2
    images = torch.stack([chequers, rings])[:, None].expand(2, 3, 224, 224) * 4 - 2
    with torch.no_grad():
        expected = model(images).logits
        with reproducible():
            found = model(images).logits
            assert bits(model(images[1:]).logits) == bits(found[1:])
    assert found.topk(5).indices.tolist() == expected.topk(5).indices.tolist()
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-4)


def test_smollm2_chats_and_its_seeded_samples_repeat():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name)

    def answer(question, seed, **sampling):
        chat = [{"role": "user", "content": question}]
        prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt", return_dict=True)
        with reproducible(seed=seed):
            ids = model.generate(**prompt, max_new_tokens=10, **sampling)
        return tokenizer.decode(ids[0, prompt.input_ids.shape[1] :], skip_special_tokens=True)

    assert "Paris" in answer("What is the capital of France?", 0)
    sampling = {"do_sample": True, "temperature": 1.2, "top_p": 0.95, "repetition_penalty": 1.1}
    first, again, other = (answer("Tell me a story.", seed, **sampling) for seed in (1, 1, 2))
    assert first == again != other
