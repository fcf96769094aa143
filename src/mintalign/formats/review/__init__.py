"""The review page: one HTML file with the audio, its spectrogram and the alignment."""
