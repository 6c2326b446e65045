package transcript

import "testing"

func TestALibraryIsWhatItSaysOfItself(t *testing.T) {
	for _, c := range []struct {
		version, header string
		want            library
	}{
		{"Open MPI v5.0.8, package: Open MPI conda Distribution, ident: 5.0.8", "openmpi", library{"openmpi", "5.0.8", ""}},
		{"MPICH Version:      5.0.2\nMPICH Release date: today", "", library{"mpich", "5.0.2", ""}},
		{"Intel(R) MPI Library 2021.10 for Linux* OS\n", "mpich@3.4a2", library{"mpich", "3.4a2", "Intel MPI 2021.10"}},
		{"Intel(R) MPI Library 2019 Update 9 for Linux* OS\n", "mpich", library{"mpich", "", "Intel MPI 2019 Update 9"}},
		{"MVAPICH2 Version      :\t2.3.7\nMVAPICH2 Release date :", "mpich@3.2.1", library{"mpich", "3.2.1", "MVAPICH2 2.3.7"}},
		{"MVAPICH Version:      4.0\nMPICH Version: 4.3.0", "mpich", library{"mpich", "", "MVAPICH 4.0"}},
		{"MPI VERSION    : CRAY MPICH version 8.1.25.17 (ANL base 3.4a2)\n", "mpich", library{"mpich", "3.4a2", "Cray MPICH 8.1.25.17"}},
		{"Open MPI v10.4.0.03rtm0, package: IBM Spectrum MPI, ident: 10.4", "openmpi", library{"openmpi", "", "IBM Spectrum MPI 10.4.0.03rtm0"}},
		{"Some  MPI 1.2\nbuilt today", "", library{"", "", "Some MPI 1.2"}},
	} {
		if got := identify(c.version, c.header); got != c.want {
			t.Errorf("%q: got %+v, want %+v", c.version, got, c.want)
		}
	}
}
