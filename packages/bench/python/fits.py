"""Times statsmodels and scikit-learn on the jobs of src/fits/jobs.ts, which come as JSON on stdin."""

import json
import sys
import time
import warnings

import numpy as np
import sklearn
import statsmodels
import statsmodels.api as sm
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

warnings.simplefilter("ignore")

# Each gives its library, the fit to time, and how to score what that returns.


def structural(operands, trend="level", period=None):
    level = {"level": "llevel", "linear": "lltrend"}[trend]
    fit = lambda: sm.tsa.UnobservedComponents(operands[0], level, seasonal=period).fit(disp=False)
    return "statsmodels", fit, lambda fitted: fitted.llf


def arima(operands, order, seasonal=(0, 0, 0, 0)):
    # The series have no gaps, so they can be differenced first, which is its quickest form.
    options = {"order": order, "seasonal_order": seasonal, "trend": "n" if order[1] else "c", "simple_differencing": True}
    fit = lambda: [sm.tsa.SARIMAX(y, **options).fit(disp=False) for y in operands]
    return "statsmodels", fit, lambda fitted: sum(each.llf for each in fitted)


def regression(operands, family):
    x, y = operands
    model = {"poisson": sm.Poisson, "binomial": sm.Logit}[family]
    return "statsmodels", lambda: model(y, sm.add_constant(x)).fit(disp=False), lambda fitted: fitted.llf


def classifier(operands):
    x, labels = operands[0], operands[1].astype(int)

    def score(fitted):
        chances = fitted.predict_proba(x).astype(float)
        return -log_loss(labels, chances, normalize=False) - np.square(fitted.coef_, dtype=float).sum() / 2

    return "scikit-learn", lambda: LogisticRegression(max_iter=2000).fit(x, labels), score


def process(operands):
    x, y = operands
    kernel = y.var() * kernels.Matern(x.std(0) * x.shape[1] ** 0.5, nu=2.5) + kernels.WhiteKernel(y.var() / 10)
    fit = lambda: GaussianProcessRegressor(kernel, alpha=0).fit(x, y - y.mean())
    return "scikit-learn", fit, lambda fitted: fitted.log_marginal_likelihood_value_


FITS = {
    "fitStructural": structural,
    "fitArima": arima,
    "fitRegression": regression,
    "fitClassifier": classifier,
    "fitGaussianProcess": process,
}


def outcome(job, seconds):
    dtype = np.float32 if job.get("isNarrow") else np.float64
    operands = [np.array(each["data"], dtype).reshape(each["shape"]) for each in job["operands"]]
    library, fit, score = FITS[job["fit"]](operands, **job["options"])
    times = []
    while len(times) < 2 or (len(times) < 20 and sum(times) <= seconds):
        start = time.perf_counter()
        fitted = fit()
        times.append(time.perf_counter() - start)
    return {"library": library, "milliseconds": 1000 * min(times), "score": float(score(fitted))}


if __name__ == "__main__":
    request = json.load(sys.stdin)
    versions = {"statsmodels": statsmodels.__version__, "scikit-learn": sklearn.__version__}
    json.dump({"versions": versions, "outcomes": [outcome(job, request["seconds"]) for job in request["jobs"]]}, sys.stdout)
