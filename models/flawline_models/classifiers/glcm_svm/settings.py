"""The settings of the method 'glcm-svm'."""

from flawline_models.classifiers.settings import CropSettings


class GlcmSvmSettings(CropSettings):
    """This method chooses its hyperparameters by cross-validation, so it adds no settings."""
