# frozen_string_literal: true

require "fiddle"

RSpec.describe "MemoryView" do
  include Scripts

  def export(array, &) = Fiddle::MemoryView.export(array, &)

  # Writes an Int32 as foreign code would. Fiddle's String is the memory itself, and `pack` gives its address.
  def poke(view, position, value)
    Fiddle::Pointer.new([view.to_s].pack("P").unpack1("J"))[4 * position, 4] = [value].pack("l")
  end

  # Whether a consumer that passes these flags gets a view.
  def lends?(array, flags)
    get, release = { get: %i[uintptr_t voidp int], release: %i[voidp] }.map do |name, types|
      Fiddle::Function.new(Fiddle::Handle::DEFAULT["rb_memory_view_#{name}"],
                           types.map { Fiddle.const_get("TYPE_#{_1.upcase}") }, Fiddle::TYPE_CHAR, need_gvl: true)
    end
    view = Fiddle::Pointer.malloc(256, Fiddle::RUBY_FREE)
    get.call(Fiddle.dlwrap(array), view, flags) == 1 && release.call(view) == 1
  end

  let(:grid) { Gpuarr::Int32.new(2, 3).seq }

  describe "exported" do
    { Int8: "c", Int16: "s", Int32: "l", Int64: "q", UInt8: "C", UInt16: "S", UInt32: "L", UInt64: "Q", SFloat: "f",
      DFloat: "d", SComplex: "ff", DComplex: "dd" }.each do |name, format|
      it "describes #{name}, and comes back" do
        array = Gpuarr.const_get(name).cast(grid)
        size = array.class.byte_size

        expect(export(array) { [_1.format, _1.item_size, _1.shape, _1.strides, _1.readonly?, _1.to_s.bytes] })
          .to eq([format, size, [2, 3], [3 * size, size], false, array.to_binary.bytes])
        expect(export(array) { Array(_1[1, 2]).first }).to eq(5)
        expect(Gpuarr.from_memory_view(array)).to be_an(array.class).and eq(array)
      end
    end

    it "serves rows, scalars, empty and unfilled arrays, and subclasses" do
      expect(export(grid[1, true]) { [_1.byte_size, _1[0]] }).to eq([12, 3])
      expect(export(Gpuarr::DFloat.cast(2.5)) { [_1.ndim, _1.to_s.unpack1("d")] }).to eq([0, 2.5])
      expect(export(Gpuarr::DFloat.new(0, 2)) { [_1.shape, _1.byte_size] }).to eq([[0, 2], 0])
      expect(export(Class.new(Gpuarr::Int8).new(2)) { _1[1] }).to eq(0)
    end

    it "is read-only for bits and frozen arrays" do
      arrays = [grid > 2, grid.dup.freeze, grid.dup.freeze[0, true]]

      expect(arrays.map { |array| [export(array, &:readonly?), lends?(array, 1)] }).to all(eq([true, false]))
    end

    it "gives other layouts only to those who ask for them" do
      simple_strided_rows_columns_either = [0, 12, 28, 44, 60]
      granted = [grid, grid.transpose, grid.reverse(1), grid[[1, 0], true], Gpuarr::HFloat[1]].map do |array|
        simple_strided_rows_columns_either.select { lends?(array, _1) }
      end

      expect(granted).to eq([[0, 12, 28, 60], [12, 44, 60], [12], [], []])
    end
  end

  describe "imported" do
    it "follows any strides, and is a copy" do
      cube = Gpuarr::Int16.new(3, 4, 5).seq
      views = [cube.transpose(1, 2, 0), cube.reverse(1), cube[true, 1..2, (0..).step(2)], cube[1, true, true]]
      expected = views.map(&:to_a)
      copies = views.map { Gpuarr.from_memory_view(_1) }
      cube.fill(0)

      expect(copies.map(&:to_a)).to eq(expected)
    end

    it "takes plain memory as bytes" do
      expect(Gpuarr.from_memory_view(Fiddle::Pointer["abc"])).to be_a(Gpuarr::UInt8).and eq(Gpuarr::UInt8[97, 98, 99])
    end

    it "refuses what has no view" do
      [[1], nil, BasicObject.new, Gpuarr::RObject[1]].each do |object|
        expect { Gpuarr.from_memory_view(object) }.to raise_error(TypeError, /exports no MemoryView/)
      end
    end
  end

  EngineHelpers.fusion_modes.product([6, 100_000]).each do |fusion, size|
    describe "of #{size} elements with fusion #{fusion}", fusion: do
      let(:array) { Gpuarr::Int32.new(size).seq(1) }

      it "changes no value that was made before the foreign write" do
        derive = lambda do
          [array.dup, array + 1, array.reshape(2, size / 2), array[0..2].dup, array[[0, 1]].dup, array.to_device(:cpu),
           array.max(axis: 0, keepdims: true), Gpuarr::Int32.new(size).store(array), Gpuarr::DFloat.cast(array),
           Gpuarr::Int32.new(size + 1).seq[array], array.to_device(Gpuarr.device)]
        end
        before = derive.call
        during = export(array) { |view| derive.call.tap { poke(view, 0, size * 2) } }

        expect([before, during].map { |values| values.map { _1[0] } }).to all(eq([1, 2, 1, 1, 1, 1, size, 1, 1, 1, 1]))
        expect(array[0]).to eq(size * 2)
      end

      it "shows foreign writes to every later read and check" do
        export(array) do |view|
          reads = -> { [array[0], array.min, (array * 2)[0], array.sort.to_a[0], array.to_a.first, array.cumsum[0]] }
          expect([reads.call, (array / array).sum, Gpuarr::Int8.zeros(size + 1)[array].size])
            .to eq([[1, 1, 2, 1, 1, 1], size, size])
          poke(view, 0, 0)
          expect { array / array }.to raise_error(ZeroDivisionError)
          poke(view, 0, -size * 2)
          expect(reads.call).to eq([1, 1, 2, 1, 1, 1].map { _1 * -size * 2 })
          expect { Gpuarr::Int8.zeros(size + 1)[array] }.to raise_error(IndexError)
        end
      end

      it "shows every kind of write to the foreign reader" do
        writes = { 7 => -> { array[1] = 7 }, 8 => -> { array.fill(8) }, 9 => -> { array.inplace + 1 },
                   1 => -> { array.seq }, size - 2 => -> { array.store(array.reverse) },
                   -1 => -> { array[array > 0] = -1 }, 11 => -> { array[[1, 3]] = 11 }, 12 => -> { array[0..2] = 12 },
                   13 => -> { array.swap!(Gpuarr::Int32.new(size).fill(13)) },
                   14 => -> { array.store(Gpuarr::Int32.new(size).fill(14).evaluate) } }
        export(array) do |view|
          seen = writes.values.map { |write| write.call && [view[1], array[1]] }

          expect(seen).to eq(writes.keys.map { [_1, _1] })
        end
      end

      it "keeps its memory through free, a new shape and collection" do
        view = Fiddle::MemoryView.new(array)
        array.reshape!(2, size / 2).free
        Gpuarr.trim
        Array.new(4) { Gpuarr::Int32.new(size).fill(-1).to_device(:cpu) }

        expect([view.shape, view[0], view[size - 1]]).to eq([[size], 1, size])
      ensure
        view.release
      end
    end
  end

  it "shows what a custom kernel writes, which still reads the old values", :gpu do
    code = 'extern "C" __global__ void flip(int* to, const int* from) { to[threadIdx.x] = from[5 - threadIdx.x]; }'
    export(grid) do |view|
      Gpuarr::RawKernel.new(code, "flip").call(grid, grid, grid: 1, block: 6)

      expect([view[0, 0], view[1, 2], grid.to_a]).to eq([5, 0, [[5, 4, 3], [2, 1, 0]]])
    end
  end

  it "leaves no stale copy on the GPU after a launch that failed", :gpu do
    broken = Gpuarr::ElementwiseKernel.new("Int32 x", "Int32 y", "y = undefined(x);")
    export(grid) do |view|
      expect { broken.call(grid) }.to raise_error(Gpuarr::CompileError)
      poke(view, 0, 9)
    end

    expect(grid.max).to eq(9)
  end

  it "defers again once the last view is released", fusion: :always do
    launches = -> { stats_of { grid + 1 }[:launches] }

    expect(export(grid) { export(grid) { nil } || launches.call }).to eq(1)
    expect(launches.call).to eq(0)
  end

  it "may be left to the collector, or to the end of the process" do
    script = <<~RUBY
      require "fiddle"
      300.times { Fiddle::MemoryView.new(Int8.zeros(1 << 20)) }
      3.times { Gpuarr.trim }
      kept = Fiddle::MemoryView.new(Int8[7])
      p [Gpuarr.stats[:host_bytes] < 20 << 20, kept[0]]
    RUBY
    expect(output_of(script, "GPUARR_DEVICE" => "cpu")).to eq("[true, 7]\n")
  end
end
