package stages

import "testing"

func TestSizeClassesWasteAtMostAQuarterAndNeverShareAPool(t *testing.T) {
	sizes := map[int]int{}
	for n := 1; n < 1<<31; n += n/50 + 1 {
		class, size := sizeClass(n)
		again, same := sizeClass(size)
		if size < n || size > max(n+n/4, smallestBuffer) || again != class || same != size || sizes[class] != 0 && sizes[class] != size {
			t.Fatalf("%d bytes get %d in class %d, which held %d", n, size, class, sizes[class])
		}
		sizes[class] = size
	}
}
