"""MLPRegressor and MLPClassifier."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets, type_of_target, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

import manynets as mn

from ._jobs import Job, Progress, net_of, packed, unpacked, warn_about_convergence
from ._parameters import Parameters
from ._tables import Array, Table, Task, checked_weights, dense, finite_targets
from ._training import LOSSES, threads_for, train

_SHARED_DOC = """

    The parameters and fitted attributes are those of scikit-learn's class of this name, and mean
    the same, with these differences:

    - `solver` is "adam" or "sgd", and `nesterovs_momentum` must be False for "sgd".
    - The reported losses, which `tol` looks at, leave the penalty of `alpha` out.
    - A `random_state` gives scikit-learn's first weights and validation rows, but other shuffles.
    - Sparse inputs are made dense.

    It has four parameters more:

    n_models     the nets of an ensemble, whose predictions are averaged; above 1, each array of
                 `coefs_` and `intercepts_` gains a first axis, and losses and scores are means
    standardize  "auto" scales data that is far from order 1, and "none" never does; `alpha` and
                 `tol` then apply to the scaled data, while weights and losses are in your units
    dtype        the type of the nets, "float32" or "float64"; "auto" takes float32 unless that
                 would round away a column's differences; predictions are float64
    n_jobs       the threads; None takes OMP_NUM_THREADS, or all the cores that it may use

    If a net diverges, the fit raises `ValueError` and leaves the estimator unfitted.
    """


def forget(estimator: Any) -> None:
    """Removes what a fit has left, so that one that fails cannot answer with an earlier one."""
    for name in [name for name in vars(estimator) if name.endswith("_")]:
        delattr(estimator, name)


class Perceptron(Parameters):
    """What the regressor and the classifier share."""

    _task_: Task

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Trains from new weights, or with `warm_start` from the present ones."""
        return self._fit(X, y, sample_weight, one_epoch=False)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _encode(self, y: Array, reset: bool, classes: Any) -> tuple[Task, int, Array]:
        """Gives the task, the net's outputs, and the targets as columns."""
        raise NotImplementedError

    def _read(
        self, X: Any, y: Any, weights: Any, dtype: str, reset: bool, classes: Any = None
    ) -> Table:
        auto = dtype == "auto"
        types = [np.float64, np.float32] if auto else dtype
        X, y = validate_data(
            self, X, y, accept_sparse="csr", multi_output=True, dtype=types, reset=reset
        )
        y = y.toarray() if hasattr(y, "toarray") else y
        if y.ndim == 2 and y.shape[1] == 1:
            y = column_or_1d(y, warn=True)
        task, outputs, targets = self._encode(y, reset, classes)
        inputs, targets = dense(X, X.dtype), finite_targets(targets, np.float64 if auto else dtype)
        table = Table(task, outputs, inputs, targets, checked_weights(weights, len(y)))
        return table.narrowed() if auto else table

    def _fit(self, X: Any, y: Any, weights: Any, one_epoch: bool, classes: Any = None) -> Self:
        self._check_parameters()
        if one_epoch and self.early_stopping:
            raise ValueError("early_stopping is True, but must be False for partial_fit")
        continues = self.__sklearn_is_fitted__() and (one_epoch or self.warm_start)
        if not continues:
            forget(self)
        dtype = self._dtype()
        if continues and dtype == "auto":
            dtype = self._description_["dtype"]
        table = self._read(X, y, weights, dtype, not continues, classes)
        job = Job(self, table, one_epoch=one_epoch)
        if continues:
            job.progress = self._resume(job)
        train([job])
        if job.error is not None:
            forget(self)
            raise job.error
        self._adopt(job)
        warn_about_convergence([job], depth=2)
        return self

    def _resume(self, job: Job) -> Progress:
        now = self._description(job)
        for name, then in self._description_.items():
            if now[name] != then:
                raise ValueError(
                    f"{name} is {now[name]!r}, but must stay {then!r} to go on from the last fit"
                )
        progress: Progress = replace(self._progress_, weights=self._weights())
        if (self.validation_scores_ is not None) != self.early_stopping:
            fresh = Progress.of(progress.weights)  # losses and scores cannot be compared
            progress = replace(progress, best=fresh.best, stale=fresh.stale, scores=[])
        if not job.one_epoch:
            progress = replace(progress, slowing=np.ones(self.n_models))
        return progress

    def _description(self, job: Job) -> dict[str, Any]:
        return {
            "hidden_layer_sizes": self._hidden(),
            "activation": self.activation,
            "n_models": int(self.n_models),
            "dtype": job.table.inputs.dtype.name,
            "the number of outputs": job.table.outputs,
        }

    def _adopt(self, job: Job) -> None:
        progress, widths = job.progress, job.widths()
        # `coefs_` holds the weights from here on, since a caller may change or replace them.
        self._progress_ = replace(progress, weights=np.empty((0, 0)))
        self._description_ = self._description(job)
        self._task_ = job.table.task
        self._net_ = net_of(widths, self.activation)
        self.coefs_, self.intercepts_ = unpacked(progress.weights, widths)
        self.n_layers_, self.n_outputs_ = len(widths), widths[-1]
        names = {"regression": "identity", "multiclass": "softmax"}
        self.out_activation_ = names.get(self._task_, "logistic")
        self.n_iter_, self.t_ = job.epochs, progress.samples
        self.loss_curve_, self.loss_ = list(progress.losses), progress.losses[-1]
        best = float(progress.best.sum()) / self.n_models
        self.best_loss_ = None if self.early_stopping else -best
        self.best_validation_score_ = best if self.early_stopping else None
        self.validation_scores_ = list(progress.scores) if self.early_stopping else None

    def _weights(self) -> Array:
        weights = packed(self.coefs_, self.intercepts_, self._description_["n_models"])
        return weights.astype(self._weight_type(), copy=False)

    def _weight_type(self) -> str:
        return "float64" if self._progress_.standardized else str(self._description_["dtype"])

    def _inputs(self, X: Any) -> Array:
        check_is_fitted(self)
        return self._checked(X, self._weight_type())

    def _checked(self, X: Any, dtype: Any) -> Array:
        return dense(validate_data(self, X, accept_sparse="csr", dtype=dtype, reset=False), dtype)

    def _outputs(self, inputs: Array) -> Array:
        """Nets x rows x outputs, before the last activation."""
        weights = self._weights()
        fleet = mn.Fleet(self._net_, len(weights), dtype=weights.dtype)
        fleet.parameters = weights
        return finite_outputs(fleet.predict(inputs, threads=threads_for(self.n_jobs)))


def finite_outputs(outputs: Array) -> Array:
    """As float64, which scikit-learn expects of predictions."""
    if not np.isfinite(outputs).all():
        raise ValueError(
            f"the net's outputs overflow {outputs.dtype}: X is far larger than in training, "
            "or the weights have run away"
        )
    return outputs.astype(np.float64, copy=False)


class MLPRegressor(RegressorMixin, Perceptron):  # type: ignore[misc]
    __doc__ = "A multi-layer perceptron that minimises the squared error." + _SHARED_DOC

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Trains for one epoch, and keeps the optimizer's state."""
        return self._fit(X, y, sample_weight, one_epoch=True)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The nets' mean, and with `return_std` their sample standard deviation too.

        That is how far the nets disagree. It leaves out the noise in y, so it is no error bar for
        a new target. `FleetRegressor` gives one.
        """
        outputs = self._outputs(self._inputs(X))
        if return_std and len(outputs) < 2:
            raise ValueError("n_models is 1, but must be at least 2 for return_std")
        outputs = outputs[..., 0] if self.n_outputs_ == 1 else outputs
        mean = outputs.mean(axis=0)
        return (mean, outputs.std(axis=0, ddof=1)) if return_std else mean

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _encode(self, y: Array, reset: bool, classes: Any) -> tuple[Task, int, Array]:
        targets = y.reshape(len(y), -1)
        return "regression", targets.shape[1], targets


class MLPClassifier(ClassifierMixin, Perceptron):  # type: ignore[misc]
    __doc__ = "A multi-layer perceptron that minimises the log loss." + _SHARED_DOC

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Trains for one epoch, and keeps the optimizer's state. The first call needs `classes`."""
        if not self.__sklearn_is_fitted__():
            if classes is None:
                raise ValueError("classes is None, but must be given in the first partial_fit")
        elif classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
            raise ValueError(f"classes is {classes!r}, but must stay {self.classes_!r}")
        known = self.classes_ if classes is None else unique_labels(classes)
        return self._fit(X, y, sample_weight, one_epoch=True, classes=known)

    def predict_proba(self, X: Any) -> Array:
        """The nets' mean probability of each of `classes_`."""
        return self._probabilities(self._inputs(X))

    def predict_log_proba(self, X: Any) -> Array:
        """The log of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    def predict(self, X: Any) -> Array:
        """The likeliest class, or a 0 or 1 for each label."""
        probabilities = self._probabilities(self._inputs(X))
        if self._task_ == "multilabel":
            return np.asarray(probabilities > 0.5, int)
        return np.asarray(self.classes_[probabilities.argmax(axis=1)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _probabilities(self, inputs: Array) -> Array:
        logits = self._outputs(inputs)
        if self._task_ == "binary":
            if len(self.classes_) == 1:
                return np.ones((len(inputs), 1))
            logits = np.concatenate([-logits, logits], axis=2)  # 1 - p would round small ones to 0
        return np.asarray(mn.class_probabilities(logits, LOSSES[self._task_]).mean(axis=0))

    def _encode(self, y: Array, reset: bool, classes: Any) -> tuple[Task, int, Array]:
        """`classes` is given by `partial_fit`, whose labels may be only some of them."""
        check_classification_targets(y)
        if y.ndim == 2 and (
            type_of_target(y) != "multilabel-indicator" or np.setdiff1d(y, [0, 1]).size
        ):
            raise ValueError(f"y has {y.shape[1]} columns, so it must hold only 0 and 1")
        found = np.arange(y.shape[1]) if y.ndim == 2 else np.unique(y)
        if reset:
            self.classes_ = found if classes is None else classes
            self._multilabel_ = y.ndim == 2
        elif (y.ndim == 2) != self._multilabel_:
            rule = "have a column for each label" if self._multilabel_ else "be one column"
            raise ValueError(f"y has the shape {y.shape}, but must {rule}, as in the last fit")
        known = set(self.classes_.tolist())
        all_needed = classes is None or y.ndim == 2
        if not known.issuperset(found.tolist()) or (all_needed and len(found) != len(known)):
            rule = "be" if all_needed else "be among"
            raise ValueError(f"y has the classes {found}, but they must {rule} {self.classes_}")
        if y.ndim == 2:
            return "multilabel", y.shape[1], y
        positions = np.searchsorted(self.classes_, y)[:, None]
        return (
            ("binary", 1, positions) if len(known) <= 2 else ("multiclass", len(known), positions)
        )


def chain(estimator: Any) -> list[Any]:
    """The estimator, the one that it ends in, the one that that ends in, and so on."""
    if isinstance(estimator, Pipeline):
        return [estimator, *chain(estimator.steps[-1][1])]
    if isinstance(estimator, TransformedTargetRegressor):
        return [estimator, *chain(estimator.regressor)]
    return [estimator]


def final_step(estimator: Any) -> Perceptron:
    """A subclass with a `fit` of its own is refused, since a search would never call that."""
    last = chain(estimator)[-1]
    if not isinstance(last, MLPRegressor | MLPClassifier) or type(last).fit is not Perceptron.fit:
        raise TypeError(
            f"estimator ends in {type(last).__module__}.{last!r}, but must be an MLPRegressor or "
            "MLPClassifier of manynets.sklearn, or a Pipeline or TransformedTargetRegressor that "
            "ends in one"
        )
    return last
