"""The n-gram study's seven variants as a plain script would train them: one pipeline each.

python benchmarks/plain_study.py sentiment140/train.csv.gz
"""

import sys

import pandas as pd
from nltk.sentiment.util import mark_negation
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

table = pd.read_csv(sys.argv[1], header=None, encoding="latin-1", keep_default_na=False)
rows = table.sample(min(400_000, len(table)), random_state=0)
texts, test_texts, labels, test_labels = train_test_split(
    rows.iloc[:, -1], rows[0], test_size=0.2, random_state=0
)

variants = {
    "nb": ({}, MultinomialNB()),
    "logreg": ({}, LogisticRegression(solver="liblinear")),
    "svm": ({}, LinearSVC()),
    "nb_negation": ({"analyzer": lambda text: mark_negation(text.lower().split())}, MultinomialNB()),
    "nb_stopwords": ({"stop_words": "english"}, MultinomialNB()),
    "logreg_ngram": ({"ngram_range": (1, 3)}, LogisticRegression(solver="liblinear")),
    "svm_ngram": ({"ngram_range": (1, 3)}, LinearSVC()),
}
for name, (options, classifier) in variants.items():
    pipeline = make_pipeline(CountVectorizer(**options), TfidfTransformer(), classifier).fit(texts, labels)
    print(name, pipeline.score(test_texts, test_labels))
