resources: [../../../bases/dizzy]
