# frozen_string_literal: true

require_relative "../support/file_helpers"

RSpec.describe "Files of arrays" do
  include_context "with files"

  let(:grid) { Gpuarr::Int32.new(2, 3).seq }
  let(:every_type) do
    names = { i1: :Int8, i2: :Int16, i4: :Int32, i8: :Int64, u1: :UInt8, u2: :UInt16, u4: :UInt32, u8: :UInt64,
              f2: :HFloat, f4: :SFloat, f8: :DFloat, c8: :SComplex, c16: :DComplex }
    names.to_h { |code, name| [code.name, Gpuarr.const_get(name).cast(code[0] == "c" ? grid * (1 + 2i) : grid)] }
         .merge("b1" => grid > 2)
  end

  describe "from NumPy and safetensors" do
    (1..3).each do |version|
      it "reads version #{version}" do
        expect(facts(Gpuarr.load(fixture("version#{version}.npy")))).to eq(facts(grid))
      end
    end

    %w[little.npz big_fortran.npz].each do |name|
      it "reads every type from #{name}" do
        loaded = Gpuarr.load(fixture(name))

        expect(facts(loaded)).to eq(facts(every_type))
        expect(loaded.values).to all(be_contiguous.and(be_host_order))
      end
    end

    it "reads every type from safetensors, in the order of the names" do
      expect(facts(Gpuarr.load(fixture("little.safetensors"))).to_a).to eq(facts(every_type.except("c16")).sort)
    end

    it "reads scalars, empty arrays, three axes in Fortran order, and any byte as a bool" do
      edges = Gpuarr.load(fixture("edges.npz"))

      expect([edges["rank0"].shape, edges["rank0"].extract, edges["empty"].shape]).to eq([[], 2.5, [0, 3]])
      expect(facts(edges["fortran"])).to eq(facts(Gpuarr::Int16.new(2, 3, 4).seq))
      expect([edges["bools"].to_a, edges["bools"].count_true]).to eq([[0, 1, 1, 1], 3])
    end

    it "reads the arrays of an archive that also holds other files" do
      expect(facts(Gpuarr.load(fixture("with_notes.npz")))).to eq(facts({ "a" => grid, "bare" => grid }))
    end

    it "reads the headers of Python 2" do
      file = file_of(npy("{'descr': '>i2', 'fortran_order': False, 'shape': (1L, 2L), }\n", "\0\1\1\0"))

      expect(Gpuarr.load(file).to_a).to eq([[1, 256]])
    end

    it "reads only the arrays that are named" do
      expect(Gpuarr.load(fixture("unsupported.npz"), only: :fine).keys).to eq(["fine"])
      expect(Gpuarr.load(fixture("little.safetensors"), only: %w[u1 f4]).keys).to eq(%w[f4 u1])
    end

    it "writes the bytes that NumPy does" do
      expect(bytes_of(grid)).to eq(File.binread(fixture("version1.npy")))
    end
  end

  [["npz", {}], ["npz", { compress: true }], ["safetensors", {}]].each do |format, options|
    describe "as #{format} with #{options}" do
      it "keeps every type, view and name, in a file and in a stream" do
        extra = format == "npz" ? {} : { "brain" => Gpuarr::BFloat[1.5] }
        arrays = every_type.except(format == "npz" ? "" : "c16").merge(
          extra, "../a/\"é\".npy" => grid.transpose, "" => grid[[1, 0], true], "masked" => grid[grid > 3],
                 "none" => Gpuarr::SFloat.new(0, 2), "scalar" => Gpuarr::DFloat.cast(2.5)
        )
        stream = StringIO.new(bytes_of(arrays, format: format.to_sym, **options))

        expect(facts(Gpuarr.load(Gpuarr.save(folder.join("a.#{format}"), arrays, **options)))).to eq(facts(arrays))
        expect(facts(Gpuarr.load(stream))).to eq(facts(arrays))
        expect(folder.children.size).to eq(1)
      end

      it "keeps an array that several threads read, and a Hash with none" do
        large = Gpuarr::Int32.new(4_500_001).seq

        expect(Gpuarr.load(Gpuarr.save(folder.join("a.#{format}"), large:, **options))["large"]).to eq(large)
        expect(Gpuarr.load(Gpuarr.save(folder.join("a.#{format}"), {}, **options))).to eq({})
      end
    end
  end

  it "swaps the bytes of a large file, and allocates nothing but the array" do
    large = Gpuarr::Int32.new(4_500_001).seq
    file = file_of(npy("{'descr': '>i4', 'fortran_order': False, 'shape': (4500001,)}", large.swap_byte.to_binary))
    loaded = nil

    expect(stats_of { Gpuarr.with_device(:cpu) { loaded = Gpuarr.load(file) } }).to include(bytes_allocated: 18_000_004)
    expect(loaded).to eq(large)
  end

  it "names a lone array in an archive as NumPy does, and takes an extension in any case" do
    expect(Gpuarr.load(Gpuarr.save(folder.join("A.NPZ").to_s, grid)).keys).to eq(["arr_0"])
  end

  describe "through an IO" do
    it "reads one .npy after another from a file's position" do
      File.open(folder.join("log"), "w+") do |file|
        file.write("skip")
        3.times { Gpuarr.save(file, grid + _1) }
        file.rewind
        file.read(4)

        expect(Array.new(3) { Gpuarr.load(file).min }).to eq([0, 1, 2])
        expect(file).to be_eof
      end
    end

    it "leaves the rest of a pipe unread, without waiting for its end" do
      IO.pipe do |reader, writer|
        Gpuarr.save(writer, grid)
        writer.puts("next")

        expect([Gpuarr.load(reader).to_a, reader.gets]).to eq([grid.to_a, "next\n"])
      end
    end

    it "takes any object that reads or writes" do
      Zlib::GzipWriter.open(folder.join("a.gz").to_s) { Gpuarr.save(_1, grid:) }

      expect(facts(Zlib::GzipReader.open(folder.join("a.gz").to_s) { Gpuarr.load(_1) })).to eq(facts("grid" => grid))
    end

    it "takes the format from the name of an open file" do
      File.open(folder.join("a.png"), "w") { Gpuarr.save(_1, Gpuarr::UInt8[[1]]) }

      expect(folder.join("a.png").binread(4)).to eq("\x89PNG".b)
    end

    it "writes into a named pipe, and does not replace it" do
      File.mkfifo(pipe = folder.join("a.npy"))
      reader = Thread.new { Gpuarr.load(pipe) }
      Gpuarr.save(pipe, grid)

      expect([reader.value.to_a, pipe.pipe?]).to eq([grid.to_a, true])
    end

    it "raises what the IO raises, and prints nothing" do
      closed = StringIO.new.tap(&:close)

      expect { Gpuarr.load(closed) }.to raise_error(IOError, /not opened/)
      expect { Gpuarr.save(closed, a: Gpuarr::Int8.zeros(300_000)) }
        .to raise_error(IOError, /not opened/).and output("").to_stderr_from_any_process
    end
  end
end
