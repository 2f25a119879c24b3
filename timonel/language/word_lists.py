"""Words that say little about a subject, in English, Spanish and Portuguese, without accents.

A vault of ten notes cannot show which words are common, so that knowledge is kept here. Outside the stop
words, one form stands for all of a word's regular inflections.
"""

# Grammar and small talk: never searched for.
STOP = """
a about above across actually after again against ago ah all almost along already alright also although
always am among an and another any anybody anyone anything anyway anywhere are aren around as at aw away
awesome be because been before being below between both brilliant btw but by bye can cannot cheers come cool
could couldn did didn do does doesn doing don done down during each either else enough etc even ever every
everybody everyone everything excellent few fine for from further go goes going gone gonna good goodbye
goodnight got gotcha great had hadn haha has hasn have haven having he hello her here hers herself hey hi
him himself his hm hmm how however i if in indeed instead into is isn it its itself just kind kindly least
less let lets like ll lol lot lots lovely many may maybe me might mine more most much must my myself nah
neither never nevermind nice no nobody none nope nor not nothing now of off often oh ok okay on once one
only onto oops or other others our ours out over own per perfect perhaps please pls pretty probably quite
rather re really same shall she should shouldn since so some somebody someone something sometimes somewhere
soon sorry still such sure than thank thanks that the their theirs them themselves then there these they
this those though through thx till to too toward towards under unless until up upon us ve very via wanna was
wasn we welcome well went were weren what whatever when whenever where whether which while who whom whose
why will with within without won would wouldn wow yeah yep yes yet you your yours yourself yup

aca acerca ademas adios ahi ahora al algo alguien algun alguna algunas alguno algunos alla alli ante antes
aquel aquella aqui asi aun aunque bastante bien buen buena buenas bueno buenos cada casi chao chau claro
como con conmigo contigo contra cual cuales cualquier cuando cuanta cuantas cuanto cuantos dale de debe
deben deberia debes debo del demasiado desde despues disculpa donde durante e el ella ellas ello ellos en
entonces entre era eran eres es esa esas ese eso esos esta estaba estamos estan estar estas este esto estos
estoy excelente favor fue fueron fui genial gracias ha haber habia hacia han hasta hay he hemos hola igual
jaja jajaja la las le les listo lo los luego mas menos mi mia mientras mio mis misma mismo mucha muchas
mucho muchos muy nada nadie ni ningun ninguna nos nosotros nuestra nuestras nuestro nuestros nunca o otra
otras otro otros oye para perdon perfecto pero poco podemos podria podrias por porfa porque puede pueden
puedes puedo pues que quien quienes quizas saludos se sea segun ser sera seria si sido siempre sin sino
sobre solo somos son soy su sus tal tambien tampoco tan tanto te tenemos tener tenga tengo tenia ti tiene
tienen tienes toda todas todavia todo todos tras tu tus un una unas uno unos usted ustedes va vale vamos van
vas venga voy y ya yo

abraco agora ai ainda alem alguem algum alguma algumas alguns ali ao aos apenas apos aquela aquele aquilo
assim ate atraves beleza bem blz boa boas bom bons certo com comigo da das dela dele deles depois desculpa
desculpe dessa desse desta deste deve devem deveria devo disso dos ela elas ele eles em embora enquanto
entao essa essas esse esses estao estava estes estou eu foi foram isso isto ja kkk kkkk legal lhe mais mesma
mesmo meu meus mim minha minhas muita muitas muito muitos na nao nas ne nem nenhum nenhuma nessa nesse nesta
neste ninguem nossa nossas nosso nossos num numa obrigada obrigado oi ola onde opa os otimo ou outra outras
outro outros pela pelas pelo pelos perfeito pode podem poderia pois porem posso pouco pra pro quais qual
qualquer quando quanta quantas quanto quantos quase quem sao seja sem sempre sendo seu seus sim sou sua suas
ta talvez tambem tao tchau tem temos tenha tenho ter teu tinha tua tudo um uma umas uns vai valeu vao vc
voce voces vou
"""

# General words of life and of work. They help to rank, but alone they recall nothing.
COMMON_ENGLISH = """
able add afternoon agree ahead allow amazing answer appreciate ask available avoid back bad become began
begin believe best better big bigger bit break bring brought busy buy call came care carry case change check
choose clear close code consider continue correct couple create current day difference different display
early easy end enjoy evening exactly example explain fact fair far fast favorite favourite feel felt file
find finish first five fix follow forget forgot found four free friend full fun funny gave general get
getting give given glad guess guy half hand happen happy hard hate hear heard help high hold home hope hour
huge idea important include inside interesting keep kept knew know known large last late later learn leave
left life light line list little live long look lose lost love low made main make man matter mean meant mind
minute miss moment month morning move name near need new next nice night normal number old open part people
person pick place plan play point possible prefer problem proceed project put question quick quickly ran
read ready real reason recommend remember right run said saw say second see seem seen sense set several
short show side simple single six slow small sound speak specific specified spend start stay step stop stuff
suggest suppose take taken talk task tell ten thing think third thought three time tired today together told
tomorrow tonight took tried true try turn two understand use useful usual usually wait walk want watch way
week weekend whole wish wonder word work world worry write written wrong wrote year yesterday
"""
COMMON_IBERIAN = """
abrir acabar actual acuerdo adelante agregar alto amigo anadir ano anoche aprender archivo arreglar ayer
ayuda bajo bonito buscar cambiar cambio casa caso cerca cerrar cinco codigo comenzar comprar conocer contar
continuar correcto corto cosa crear creer creo cuatro cuentame dame dar decir dejar dentro dia dice diez
diferencia diferente dificil digo dije dijo dime disponible ejecutar ejemplo elegir empezar empieza encantar
encontrar encuentra entender entiendo escribir especificado especifico esperar explicame explicar facil
falta feliz fin final forma fuera general gente geral grande gustar gustaria hablar hacer hago haz hecho
hice hizo hombre hora hoy idea importante intentar ir lado largo leer lejos linea lista llamar llegar llevar
lugar mal malo manana manera mano mayor mejor menor mes minuto mirar momento mostrar muestra muestrame mujer
mundo necesitar noche nombre nuevo numero olvidar palabra parecer parte pasar pensar peor pequeno persona
pide piensa poder pon poner posible pregunta primer primero problema pronto proximo proyecto quedar querer
quiero rapido razon recomendar recomienda recordar recuerda responder respuesta revisar saber sacar salir
seguir segundo semana sentir siento sigue siguiente simple sugerir tarde tarea temprano terminar tiempo tipo
tomar trabajar trabajo traer tres ultimo usar uso utilizar veces venir ver verdad vez vida viejo viene vivir
volver vuelve

achar adicionar ajuda amanha arquivo cedo chamar chegar coisa colocar comecar conhecer conseguir consertar
correto corrigir criar curto deixar dez diferenca disponivel disse diz dizer dois duas escolher escrever
esquecer executar exemplo exibir faca faco falar faz fazer fechar feito fez ficar fim fiz fora gostar
gostaria hoje homem ideia jeito lembrar ler levar linha longe longo maior maneira mao mau melhor mudanca
mudar mulher noite nome novo olhar ontem palavra passar pegar pergunta perto pessoa pior possivel precisar
primeiro procurar projeto quatro quer quero resposta rodar ruim sair segue seguinte sei simples tarefa tempo
tentar tirar trabalhar trabalho trazer veja velho vem verdade verificar vezes vir viver voltar
"""

# Everyday words. They can be a note's subject, but a large vault holds most of them in some other sense.
EVERYDAY_ENGLISH = """
accident act age air alarm angry animal apple arm army art attack aunt autumn baby bag bake ball banana band
bank bar base bath battle beach bean bear beat beautiful bed bee beer bell bike bill bird birthday bite
black block blood blow blue board boat body boil bone book boot born bottle bottom bowl box boy brain bread
breakfast bridge bright broken brother brown brush burn bus butter cake camp cap capital car card cat catch
cause cell chain chair chance charge cheap cheese chicken child chip church circle city class clean climb
clock cloth cloud club coat coffee cold collect color colour company compare complete compose compound
control convert cook cookie corner cost count country course cover cow cream cross crowd cry cup cut dance
dark date daughter dead deal deep desk die diet dinner dirty dish distance doctor dog door double draw dream
dress drink drive drop dry ear earth eat edge egg empty energy engine enter escape event exercise expect eye
face fall family farm fat father fear feed field fight figure fill film finger fire fish fit flat flight
floor flow flower fly fold food foot force forest form freeze fresh front fruit future game garden gas gate
gift girl glass goal gold grade grass green grey ground group grow hair hall hang hat head health heart heat
heavy height hide hill history hit hole holiday horse hospital hot hotel house hungry hurt husband ice
interest iron island join joke juice jump kick kid kill king kitchen knife lady lake land language laugh law
lay lead leaf leg lesson letter level lie lift listen load loud luck lunch machine map mark market marry
match meal measure meat meet milk mirror mix money moon mother mount mountain mouse mouth movie music nature
neck neighbor news noise north nose note novel ocean offer office oil orange pack pain paint pair paper
parent park party pass past pay peace pen pet phone picture piece pig pipe plane plant plate player pocket
pool poor pot pound power practice present press prize promise protect purple queen quiet race radio rain
raise raw reach recipe red rent repeat rest rich ride ring rise river road rock roll roof room root rope
rose round routine rule sad safe salt sand save school score scratch sea season seat seed sell send shape
share sharp sheet shirt shoe shoot shower sick sign sing sister sit size skin sky sleep smell smile smoke
snake snow soft song sort soup south space speed spell sport spot spring square stand star state station
stick stone storm story strange street stretch strike strong student study sugar suit summer sun surprise
sweet swim tail tall tap taste tea teach teacher thick thin throw tie tip tooth touch town toy traffic train
travel treat tree trick trip trouble truck uncle village visit voice wake wall war warm wash water wave wear
weather weight wet wheel white wide wife wild win wind window wine wing winter woman wood yard yellow young
"""
EVERYDAY_IBERIAN = """
abuelo agua aire amor animal arbol azul bailar banco bano barco beber blanco boca bolsa brazo cabeza caer
cafe caja calle calor cama caminar campo cancion cantar capital cara carne carta cena cerveza cielo ciudad
clase coche cocina color comer comida corazon correr cortar costar cuarto cuento cuerpo cuidar cumplir
dinero doler dormir edad equipo escuchar escuela espalda familia fiesta flor foto frio fruta fuego ganar
gato guerra hermano hijo historia hoja huevo iglesia indicar invierno isla jardin juego jugar lavar leche
libro limpiar llave lluvia luna luz madre mar medico mercado mesa montana morir mover musica negro nino ojo
padre pais pan papel pared parque partido paseo pelicula pelo perder perro pie piedra piso planta plato
playa preparar pueblo puerta quitar regalo regla reloj rio rojo romper ropa ruido salud serie silla sol
subir suelo sueno tierra tocar tren vecino vender ventana verano verde viaje viento vino vuelo

almoco andar arvore avo banho bola braco branco cabeca cabelo cachorro cadeira cair caixa carro cerveja ceu
chao chave chuva cidade conta cor coracao corpo cozinha crianca custar dancar dinheiro doce dor escola
estado ferias festa filho filme fogo folha fome ganhar idade igreja ilha inverno irmao janela jantar jogar
jogo leite limpar livro lua mae menino morar morrer noticia olho onibus ouvir ovo pai pao parede partida
passagem passeio pedra peixe porta praia prato presente preto quarto quente regra relogio roupa rua saude
sonho sono terra time trem vento verao vermelho viagem vinho vizinho voo
"""
